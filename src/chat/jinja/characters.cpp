#include "chat/jinja/characters.h"

#include <utf8proc.h>

#include <array>
#include <cstring>

#include "base/utf8.h"

namespace suri::jinja {
namespace {

constexpr char32_t kDottedCapitalI = 0x130;
constexpr char32_t kCombiningDot = 0x307;
constexpr char32_t kCapitalSigma = 0x3A3;
constexpr char32_t kFinalSigma = 0x3C2;

// How many of eight bytes start a character.
size_t starts_in_word(const char* bytes) {
  constexpr uint64_t kLowBits = 0x0101010101010101;
  uint64_t word = 0;
  std::memcpy(&word, bytes, sizeof word);
  return ((~word >> 7 | word >> 6) & kLowBits) * kLowBits >> 56;
}

Character decode_character(std::string_view bytes) {
  spend_on_bytes(bytes.size());
  if (bytes.size() == 1 && static_cast<unsigned char>(bytes[0]) < 0x80) return {char32_t(bytes[0]), bytes};
  const Utf8Char decoded = decode_utf8(bytes);
  return {decoded.size == bytes.size() ? decoded.code : kReplacementCharacter, bytes};
}

bool in_categories(char32_t code, utf8proc_category_t first, utf8proc_category_t last) {
  const utf8proc_category_t category = utf8proc_category(static_cast<int32_t>(code));
  return category >= first && category <= last;
}

bool has_case(char32_t code) { return in_categories(code, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_LT); }

// A letter without a capital of its own, such as a ligature, becomes the letters that it folds to.
void add_capital(TextBuilder& out, char32_t code, bool title, Origin origin) {
  std::array<int32_t, 4> letters{static_cast<int32_t>(code)};
  ptrdiff_t count = 1;
  if (code >= 0x80 && !is_upper(code)) {
    int boundary = 0;
    count = utf8proc_decompose_char(letters[0], letters.data(), letters.size(), UTF8PROC_CASEFOLD, &boundary);
    if (count <= 1) letters[0] = static_cast<int32_t>(code);
  }
  out.add_code(title ? utf8proc_totitle(letters[0]) : utf8proc_toupper(letters[0]), origin);
  for (ptrdiff_t i = 1; i < count; ++i)
    out.add_code(title ? letters[i] : utf8proc_toupper(letters[i]), origin);
}

void add_small(TextBuilder& out, char32_t code, char32_t previous, std::string_view rest, Origin origin) {
  if (code == kCapitalSigma && has_case(previous) &&
      (rest.empty() || !has_case(first_character(rest).code))) {
    out.add_code(kFinalSigma, origin);
    return;
  }
  out.add_code(utf8proc_tolower(static_cast<int32_t>(code)), origin);
  if (code == kDottedCapitalI) out.add_code(kCombiningDot, origin);
}

bool wants_capital(Casing casing, char32_t code, char32_t previous, bool is_first) {
  switch (casing) {
    case Casing::kLower:
      return false;
    case Casing::kUpper:
      return true;
    case Casing::kSwapped:
      return is_lower(code);
    case Casing::kCapitalized:
      return is_first;
    case Casing::kTitleMethod:
      return !has_case(previous);
    case Casing::kTitleFilter:
      return is_space(previous) || std::u32string_view(U"-({[<").find(previous) != std::u32string_view::npos;
  }
  return false;
}

}  // namespace

Character first_character(std::string_view text) {
  return decode_character(text.substr(0, whole_character_from(text, 1)));
}

Character last_character(std::string_view text) {
  size_t begin = text.size() - 1;
  while (begin > 0 && continues_character(text[begin])) --begin;
  return decode_character(text.substr(begin));
}

size_t count_characters(std::string_view text) {
  if (text.empty()) return 0;
  spend_on_bytes(text.size());
  size_t count = 1;
  size_t at = 1;
  for (; at + 8 <= text.size(); at += 8) count += starts_in_word(&text[at]);
  for (; at < text.size(); ++at) count += !continues_character(text[at]);
  return count;
}

size_t character_offset(std::string_view text, size_t index) {
  if (index == 0 || text.empty()) return 0;
  size_t at = 1;
  for (; index > 8 && at + 8 <= text.size(); at += 8) index -= starts_in_word(&text[at]);
  while (at < text.size() && (continues_character(text[at]) || --index > 0)) ++at;
  spend_on_bytes(at);
  return at;
}

bool is_space(char32_t code) {
  if (code < 0x80) return (code >= '\t' && code <= '\r') || (code >= 0x1C && code <= ' ');
  return code == 0x85 || in_categories(code, UTF8PROC_CATEGORY_ZS, UTF8PROC_CATEGORY_ZP);
}

bool is_line_break(char32_t code) {
  return (code >= '\n' && code <= '\r') || (code >= 0x1C && code <= 0x1E) || code == 0x85 || code == 0x2028 ||
         code == 0x2029;
}

bool is_letter(char32_t code) { return in_categories(code, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_LO); }
bool is_decimal(char32_t code) { return in_categories(code, UTF8PROC_CATEGORY_ND, UTF8PROC_CATEGORY_ND); }
bool is_numeric(char32_t code) { return in_categories(code, UTF8PROC_CATEGORY_ND, UTF8PROC_CATEGORY_NO); }
bool is_upper(char32_t code) { return in_categories(code, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_LU); }
bool is_lower(char32_t code) { return in_categories(code, UTF8PROC_CATEGORY_LL, UTF8PROC_CATEGORY_LL); }

bool is_printable(char32_t code) {
  return code == ' ' || in_categories(code, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_SO);
}

Text change_case(const Text& text, Casing casing) {
  const bool title = casing == Casing::kCapitalized || casing == Casing::kTitleMethod;
  TextBuilder out;
  std::string_view rest = text.view();
  char32_t previous = ' ';
  for_each_character(text, [&](const Character& next, Origin origin) {
    spend(2);
    const bool is_first = rest.size() == text.size();
    rest.remove_prefix(next.bytes.size());
    if (next.code == kReplacementCharacter) {
      out.add(next.bytes, origin);
    } else if (wants_capital(casing, next.code, previous, is_first)) {
      add_capital(out, next.code, title, origin);
    } else {
      add_small(out, next.code, previous, rest, origin);
    }
    previous = next.code;
  });
  return out.finish().as_markup(text.is_markup());
}

}  // namespace suri::jinja
