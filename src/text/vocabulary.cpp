#include "text/vocabulary.h"

#include <xxhash.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <utility>

#include "base/error.h"
#include "base/hash.h"

namespace suri {
namespace {

uint32_t hash_spelling(std::string_view spelling) {
  return static_cast<uint32_t>(XXH3_64bits_withSeed(spelling.data(), spelling.size(), table_seed()));
}

}  // namespace

Vocabulary::Vocabulary(StringList spellings, std::vector<TokenType> types)
    : spellings_(std::move(spellings)),
      types_(std::move(types)),
      slots_(std::bit_ceil(types_.size() * 3 / 2 + 2)) {
  if (spellings_.bytes() > kMaxVocabularyBytes)
    throw LimitError("the tokens together are longer than the limit of {} MiB", kMaxVocabularyBytes >> 20);
  for (Token token = 0; token < size(); ++token) {
    if (const Token later = token + 16; later < size()) {
      __builtin_prefetch(&slots_[hash_spelling(spelling(later)) & (slots_.size() - 1)]);
    }
    if (spelling(token).empty()) continue;
    const uint32_t hash = hash_spelling(spelling(token));
    slots_[locate(spelling(token), hash)] = {hash, token};
  }
}

size_t Vocabulary::locate(std::string_view spelling, uint32_t hash) const {
  const size_t mask = slots_.size() - 1;
  for (size_t index = hash & mask;; index = (index + 1) & mask) {
    const Slot& slot = slots_[index];
    if (slot.token == kNoToken || (slot.hash == hash && spellings_[slot.token] == spelling)) return index;
  }
}

Token Vocabulary::find(std::string_view spelling) const {
  return slots_[locate(spelling, hash_spelling(spelling))].token;
}

Token Vocabulary::find_text(std::string_view spelling) const {
  const Token token = find(spelling);
  return token != kNoToken && is_text(token) ? token : kNoToken;
}

std::optional<uint8_t> parse_byte_spelling(std::string_view spelling) {
  if (spelling.size() != 6 || !spelling.starts_with("<0x") || spelling.back() != '>') return std::nullopt;
  uint8_t byte = 0;
  if (std::from_chars(&spelling[3], &spelling[5], byte, 16).ptr != &spelling[5]) return std::nullopt;
  return byte;
}

ByteFallback::ByteFallback(const Vocabulary& vocabulary) {
  tokens_.fill(kNoToken);
  for (Token token = 0; token < vocabulary.size(); ++token) {
    if (vocabulary.type(token) != TokenType::kByte) continue;
    if (const auto byte = parse_byte_spelling(vocabulary.spelling(token))) tokens_[*byte] = token;
  }
}

bool ByteFallback::covers(std::string_view bytes) const {
  return std::all_of(bytes.begin(), bytes.end(), [&](char byte) { return (*this)[byte] != kNoToken; });
}

}  // namespace suri
