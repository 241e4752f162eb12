#pragma once

#include <cstddef>
#include <string_view>

#include "chat/jinja/text.h"

// Python counts in characters, not bytes. A character here starts at each byte that does not continue one,
// so text that is not valid UTF-8 passes through unharmed.
namespace suri::jinja {

struct Character {
  char32_t code;  // U+FFFD if the bytes are not valid
  std::string_view bytes;
};

// Of a text that is not empty.
Character first_character(std::string_view text);
Character last_character(std::string_view text);

size_t count_characters(std::string_view text);

// The byte at which character number `index` starts, or the size if there are fewer.
size_t character_offset(std::string_view text, size_t index);

// Calls visit(character, origin) in order.
template <class Visit>
void for_each_character(const Text& text, Visit visit) {
  text.for_each_run([&](std::string_view run, Origin origin) {
    while (!run.empty()) {
      const Character next = first_character(run);
      visit(next, origin);
      run.remove_prefix(next.bytes.size());
    }
  });
}

// As Python's str.isspace and its siblings.
bool is_space(char32_t code);
bool is_line_break(char32_t code);
bool is_letter(char32_t code);
bool is_decimal(char32_t code);
bool is_numeric(char32_t code);
bool is_printable(char32_t code);
bool is_upper(char32_t code);
bool is_lower(char32_t code);

enum class Casing {
  kLower,
  kUpper,
  kSwapped,
  kCapitalized,
  kTitleMethod,  // str.title: a word is a run of letters that have case
  kTitleFilter,  // Jinja's filter: a word follows a space, a hyphen or an opening bracket
};

Text change_case(const Text& text, Casing casing);

}  // namespace suri::jinja
