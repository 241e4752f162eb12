#pragma once

#include <optional>
#include <string_view>
#include <vector>

namespace suri::constraint {

inline constexpr char32_t kLastCharacter = 0x10FFFF;
inline constexpr char32_t kHighSurrogates = 0xD800;
inline constexpr char32_t kLowSurrogates = 0xDC00;
inline constexpr char32_t kLastSurrogate = 0xDFFF;

struct CharacterRange {
  char32_t first;
  char32_t last;
};

// A set of code points, never with surrogates.
class Characters {
 public:
  Characters() = default;
  explicit Characters(char32_t code) : Characters({{code, code}}) {}
  explicit Characters(std::vector<CharacterRange> ranges);

  static Characters all() { return Characters({{0, kLastCharacter}}); }

  // Of a general category, such as "L", "Lu" or "Letter".
  static std::optional<Characters> of_category(std::string_view name);

  // Those that need no thought inside most strings: no quotes, backslashes, controls, line ends or '<'.
  static const Characters& plain();

  // Sorted, and never adjacent.
  const std::vector<CharacterRange>& ranges() const { return ranges_; }
  bool contains(char32_t code) const;
  Characters complement() const;

 private:
  std::vector<CharacterRange> ranges_;
};

constexpr char32_t join_surrogates(char32_t high, char32_t low) {
  return 0x10000 + ((high - kHighSurrogates) << 10) + (low - kLowSurrogates);
}

// -1 for another character.
constexpr int hex_digit_value(int character) {
  if (character >= '0' && character <= '9') return character - '0';
  const int lower = character | 0x20;
  return lower >= 'a' && lower <= 'f' ? lower - 'a' + 10 : -1;
}

}  // namespace suri::constraint
