#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/types.h"

namespace suri {

class Checkpoint;
class Vocabulary;

struct EncodeOptions {
  bool add_special = true;    // add BOS, EOS, CLS and SEP where the model asks for them
  bool parse_special = true;  // read the spelling of a control token as that token
  // Parts of the text, sorted and disjoint, that came from users: a control token that overlaps one stays
  // text. They do not otherwise change how the text is split.
  std::span<const ByteRange> literal;
  bool starts_text = true;  // or it is encoded as what follows a control token
};

// Immutable, and safe to share between threads.
class Tokenizer {
 public:
  // From a GGUF header, or from a folder's tokenizer.json and the files beside it.
  explicit Tokenizer(const Checkpoint& checkpoint);
  Tokenizer(Tokenizer&&) noexcept;
  Tokenizer& operator=(Tokenizer&&) noexcept;
  ~Tokenizer();

  int size() const;
  std::vector<Token> encode(std::string_view text, const EncodeOptions& options = {}) const;

  // Two texts as one input, as rerankers read them: [CLS] first [SEP] second [SEP] and the like. Both are
  // users' text, so control tokens in them stay text. `segment_ids`, unless null, gets one id per token.
  std::vector<Token> encode_pair(std::string_view first, std::string_view second,
                                 std::vector<int>* segment_ids) const;

  // The bytes that a token stands for, which need not be whole characters. A control token gives its
  // spelling, and an id outside the vocabulary (models pad theirs) gives nothing.
  std::string_view piece(Token token) const;

  // By its spelling in the vocabulary.
  std::optional<Token> find(std::string_view spelling) const;

  bool is_control(Token token) const;
  bool ends_generation(Token token) const;       // EOS, and the end of a turn or of a message
  const std::vector<Token>& suppressed() const;  // what the model's files say must never be generated
  std::optional<Token> bos() const;
  std::optional<Token> eos() const;
  bool adds_bos() const;
  const Vocabulary& vocabulary() const;
  std::string_view kind() const;  // by how its tokens are spelled: gpt2, bert or llama

 private:
  friend class Detokenizer;
  struct Parts;
  std::unique_ptr<const Parts> parts_;
};

}  // namespace suri
