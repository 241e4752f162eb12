#include "text/character_map.h"

#include <utf8proc.h>

#include <algorithm>
#include <cstdint>
#include <utility>

#include "base/error.h"
#include "base/utf8.h"

namespace suri::normalizers {
namespace {

// Real keys have a few characters. A damaged trie may hold a cycle, which must not be followed for long.
constexpr size_t kMaxMapKeyBytes = 256;

// The table is the size of a double-array trie in bytes, the trie, and replacements that end in NUL.
class CharacterMap {
 public:
  struct Entry {
    size_t size = 0;  // of the key; 0 if there is none
    std::string_view replacement;
  };

  explicit CharacterMap(std::string_view table) {
    const auto word_at = [&](size_t offset) {
      uint32_t word = 0;
      for (size_t i = 4; i-- > 0;) word = word << 8 | static_cast<uint8_t>(table[offset + i]);
      return word;
    };
    const size_t trie_bytes = table.size() < 4 ? 0 : word_at(0);
    if (trie_bytes < 4 || trie_bytes > table.size() - 4) {
      throw FormatError("the character map has {} bytes, but says that its index has {}", table.size(),
                        trie_bytes);
    }
    for (size_t i = 0; i < trie_bytes / 4; ++i) units_.push_back(word_at(4 + 4 * i));
    replacements_ = table.substr(4 + trie_bytes);
  }

  // The shortest or the longest key that `text` starts with.
  Entry find(std::string_view text, bool longest) const {
    Entry entry;
    size_t node = child_offset(units_[0]);
    for (size_t i = 0; i < std::min(text.size(), kMaxMapKeyBytes) && text[i] != 0; ++i) {
      const auto byte = static_cast<uint8_t>(text[i]);
      node ^= byte;
      if (node >= units_.size() || (units_[node] & 0x800000FF) != byte) break;
      const bool ends_key = (units_[node] & 0x100) != 0;
      node ^= child_offset(units_[node]);
      if (!ends_key) continue;
      if (node >= units_.size() || (units_[node] & 0x7FFFFFFF) >= replacements_.size()) {
        throw FormatError("the tokenizer's character map points outside itself");
      }
      entry = {i + 1, replacements_.c_str() + (units_[node] & 0x7FFFFFFF)};
      if (!longest) break;
    }
    return entry;
  }

 private:
  static size_t child_offset(uint32_t unit) { return size_t{unit >> 10} << ((unit & 0x200) != 0 ? 8 : 0); }

  std::vector<uint32_t> units_;
  std::string replacements_;
};

size_t grapheme_size(std::string_view text) {
  Utf8Char previous = decode_utf8(text);
  size_t size = previous.size;
  int32_t state = 0;
  while (size < text.size()) {
    const Utf8Char next = decode_utf8(text.substr(size));
    if (utf8proc_grapheme_break_stateful(static_cast<int32_t>(previous.code), static_cast<int32_t>(next.code),
                                         &state)) {
      break;
    }
    size += next.size;
    previous = next;
  }
  return size;
}

void map_longest(const CharacterMap& map, Rewriter& text) {
  for (size_t kept = 0; kept < text.rest().size();) {
    const std::string_view rest = text.rest().substr(kept);
    if (const auto entry = map.find(rest, true); entry.size > 0) {
      text.keep(std::exchange(kept, 0));
      text.replace(entry.size, entry.replacement);
    } else {
      kept += decode_utf8(rest).size;
    }
  }
}

// A grapheme of under 6 bytes is replaced whole if a key starts it; any other, by character.
void map_graphemes(const CharacterMap& map, Rewriter& text) {
  const auto replace_whole = [&](size_t size) {
    const auto entry = map.find(text.rest().substr(0, size), false);
    if (entry.size > 0) text.replace(size, entry.replacement);
    return entry.size > 0;
  };
  while (!text.rest().empty()) {
    size_t left = grapheme_size(text.rest());
    if (left < 6 && replace_whole(left)) continue;
    while (left > 0) {
      const size_t size = decode_utf8(text.rest()).size;
      if (!replace_whole(size)) text.keep(size);
      left -= size;
    }
  }
}

}  // namespace

Normalizer::Step character_map(std::string_view table, MapRule rule) {
  return [map = CharacterMap(table), rule](Rewriter& text) {
    (rule == MapRule::kLongestMatch ? map_longest : map_graphemes)(map, text);
  };
}

}  // namespace suri::normalizers
