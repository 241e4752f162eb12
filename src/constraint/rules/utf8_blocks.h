#pragma once

#include <algorithm>

#include "constraint/languages/characters.h"

// The code points that the first bytes of a character leave open. A block is empty if first > last.
namespace suri::constraint {

struct Utf8Lead {
  CharacterRange block;
  int continuations;
};

constexpr Utf8Lead read_lead(char32_t byte) {
  if (byte < 0x80) return {{byte, byte}, 0};
  if (byte < 0xC0 || byte > 0xF4) return {{1, 0}, 0};
  const int continuations = byte < 0xE0 ? 1 : byte < 0xF0 ? 2 : 3;
  constexpr char32_t kShortestOfLength[] = {0, 0x80, 0x800, 0x10000};
  const char32_t first = (byte & 0x3F >> continuations) << 6 * continuations;
  return {{std::max(first, kShortestOfLength[continuations]),
           std::min<char32_t>(first + (1 << 6 * continuations) - 1, kLastCharacter)},
          continuations};
}

// What is left of a block when the first of its `continuations` bytes, 0x80 to 0xBF, has come.
constexpr CharacterRange after_continuation(CharacterRange block, int continuations, char32_t byte) {
  const int bits = 6 * (continuations - 1);
  const char32_t first = (block.first >> (bits + 6) << 6 | (byte & 0x3F)) << bits;
  return {std::max(first, block.first), std::min<char32_t>(first + (1 << bits) - 1, block.last)};
}

}  // namespace suri::constraint
