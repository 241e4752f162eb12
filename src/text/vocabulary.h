#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/types.h"
#include "text/string_list.h"

namespace suri {

inline constexpr Token kNoToken = -1;
inline constexpr size_t kMaxVocabularySize = size_t{1} << 23;
inline constexpr size_t kMaxVocabularyBytes = size_t{32} << 20;  // real spellings take up to 10 MB
inline constexpr size_t kMaxTokenBytes = size_t{1} << 16;

// Numbered as in GGUF.
enum class TokenType : uint8_t { kNormal = 1, kUnknown, kControl, kUserDefined, kUnused, kByte };

// The tokens as their file spells them, by id and by spelling.
class Vocabulary {
 public:
  Vocabulary() = default;
  Vocabulary(StringList spellings, std::vector<TokenType> types);

  Token size() const { return static_cast<Token>(types_.size()); }
  bool contains(int64_t token) const { return token >= 0 && token < size(); }
  std::string_view spelling(Token token) const { return spellings_[token]; }
  TokenType type(Token token) const { return types_[token]; }
  void set_type(Token token, TokenType type) { types_[token] = type; }

  // Whether ordinary text may become this token by being spelled like it.
  bool is_text(Token token) const {
    return type(token) == TokenType::kNormal || type(token) == TokenType::kUserDefined;
  }
  bool is_control(Token token) const {
    return type(token) == TokenType::kControl || type(token) == TokenType::kUnknown;
  }

  // These give kNoToken if there is none, and the last of several with one spelling.
  Token find(std::string_view spelling) const;
  Token find_text(std::string_view spelling) const;

 private:
  struct Slot {
    uint32_t hash = 0;
    Token token = kNoToken;
  };

  size_t locate(std::string_view spelling, uint32_t hash) const;

  StringList spellings_;
  std::vector<TokenType> types_;
  std::vector<Slot> slots_;
};

// The byte that a spelling such as "<0x0A>" names.
std::optional<uint8_t> parse_byte_spelling(std::string_view spelling);

// The tokens that stand in for the bytes of a character that the vocabulary lacks.
class ByteFallback {
 public:
  explicit ByteFallback(const Vocabulary& vocabulary);

  bool covers(std::string_view bytes) const;
  Token operator[](char byte) const { return tokens_[static_cast<uint8_t>(byte)]; }

 private:
  std::array<Token, 256> tokens_{};
};

}  // namespace suri
