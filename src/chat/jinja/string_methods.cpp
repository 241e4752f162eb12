#include <algorithm>

#include "base/error.h"
#include "chat/jinja/access.h"
#include "chat/jinja/builtin.h"
#include "chat/jinja/characters.h"
#include "chat/jinja/formatting.h"
#include "chat/jinja/text_algorithms.h"

namespace suri::jinja {
namespace {

const Text& own_text(const Call& call) { return *call.self.text(); }

// The part between the optional arguments `start` and `end`, which follow the first.
struct SearchWindow {
  Text text;
  size_t first_character = 0;
};

std::optional<SearchWindow> search_window(const Call& call) {
  if (!call.has(1) && !call.has(2)) return SearchWindow{own_text(call)};
  const auto size = static_cast<int64_t>(length(call.self));
  const auto resolve = [&](int64_t index) { return index < 0 ? std::max<int64_t>(index + size, 0) : index; };
  const int64_t start = resolve(call.index(1, 0));
  const int64_t end = std::min(resolve(call.index(2, size)), size);
  if (start > end) return std::nullopt;
  return SearchWindow{get_slice(call.self, start, end, {}).to_text(), static_cast<size_t>(start)};
}

template <Side side>
Value find_method(const Call& call) {
  const std::string_view part = call[0].to_text().view();
  const std::optional<SearchWindow> window = search_window(call);
  if (!window) return -1;
  const std::string_view text = window->text.view();
  const size_t at = side == Side::kLeft ? find_first(text, part) : find_last(text, part);
  if (at == kNotFound) return -1;
  return window->first_character + count_characters(text.substr(0, at));
}

template <Side side>
Value index_method(const Call& call) {
  Value index = find_method<side>(call);
  if (index.to_integer() < 0) throw FormatError("{} is not in the string", quote(call[0].to_text().view()));
  return index;
}

Value count_method(const Call& call) {
  const std::string_view part = call[0].to_text().view();
  const std::optional<SearchWindow> window = search_window(call);
  if (!window) return 0;
  const std::string_view text = window->text.view();
  if (part.empty()) return count_characters(text) + 1;
  size_t count = 0;
  for (size_t at = find_first(text, part); at != kNotFound; at = find_first(text, part, at + part.size()))
    ++count;
  return count;
}

bool has_affix(std::string_view text, std::string_view affix, Side side) {
  spend_on_bytes(affix.size());
  return side == Side::kLeft ? text.starts_with(affix) : text.ends_with(affix);
}

template <Side side>
Value has_affix_method(const Call& call) {
  const std::optional<SearchWindow> window = search_window(call);
  for (const Value& affix : tuple_or_single(call[0])) {
    const std::string_view bytes = affix.to_text().view();
    if (window && has_affix(window->text.view(), bytes, side)) return true;
  }
  return false;
}

template <Side side>
Value remove_affix_method(const Call& call) {
  const Text& text = own_text(call);
  const Text& affix = call[0].to_text();
  if (!has_affix(text.view(), affix.view(), side)) return text;
  return side == Side::kLeft ? text.slice(affix.size()) : text.slice(0, text.size() - affix.size());
}

template <Side side>
Value strip_method(const Call& call) {
  return strip(own_text(call), side, call.text(0));
}

template <Side side>
Value split_method(const Call& call) {
  return list_of(split(own_text(call), call.text(0), call.index(1, -1), side));
}

template <Side side>
Value partition_method(const Call& call) {
  const Text& text = own_text(call);
  const Vector<Text> parts = split(text, &call[0].to_text(), 1, side);
  if (parts.size() == 2) {
    return tuple_of(
        Vector<Text>{parts[0], text.slice(parts[0].size(), text.size() - parts[1].size()), parts[1]});
  }
  Vector<Text> whole(3);
  whole[side == Side::kLeft ? 0 : 2] = text;
  return tuple_of(whole);
}

template <Side side>
Value pad_method(const Call& call) {
  const Text fill = call.has(1) ? call[1].to_text() : Text(" ");
  if (count_characters(fill.view()) != 1) throw FormatError("the fill must be one character");
  return pad(own_text(call), call[0].to_index(), side, fill);
}

Value zfill_method(const Call& call) {
  const Text& text = own_text(call);
  const int sign = text.view().starts_with('-') || text.view().starts_with('+');
  return text.slice(0, sign) + pad(text.slice(sign), call[0].to_index() - sign, Side::kLeft, Text("0"));
}

Value join_method(const Call& call) {
  const Text& separator = own_text(call);
  const Items items = iterate(call[0]);
  TextBuilder out;
  for (size_t i = 0; i < items.size(); ++i) {
    if (i > 0) out.add(separator);
    out.add(admit(separator, items[i].to_text()));
  }
  return out.finish().as_markup(separator.is_markup());
}

Value replace_method(const Call& call) {
  const Text& text = own_text(call);
  return replace(text, call[0].to_text().view(), admit(text, call[1].to_text()), call.index(2, -1));
}

template <Casing casing>
Value case_method(const Call& call) {
  return change_case(own_text(call), casing);
}

template <class Test>
bool any_character(const Call& call, Test test) {
  bool found = false;
  for_each_character(own_text(call),
                     [&](const Character& next, Origin /*origin*/) { found = found || test(next.code); });
  return found;
}

template <bool (*test)(char32_t)>
Value all_characters_method(const Call& call) {
  return !own_text(call).empty() && !any_character(call, [](char32_t code) { return !test(code); });
}

bool is_letter_or_numeric(char32_t code) { return is_letter(code) || is_numeric(code); }

Value isascii_method(const Call& call) {
  return !any_character(call, [](char32_t code) { return code >= 0x80; });
}

Value islower_method(const Call& call) {
  return any_character(call, is_lower) && !any_character(call, is_upper);
}
Value isupper_method(const Call& call) {
  return any_character(call, is_upper) && !any_character(call, is_lower);
}

Value istitle_method(const Call& call) {
  return any_character(call, is_upper) &&
         change_case(own_text(call), Casing::kTitleMethod).view() == own_text(call).view();
}

Value format_method(const Call& call) { return format_with_braces(own_text(call), call.arguments); }
Value splitlines_method(const Call& call) { return list_of(split_lines(own_text(call), call.flag(0))); }

constexpr Builtin kStringMethods[] = {
    {"capitalize", {}, case_method<Casing::kCapitalized>},
    {"center", {"width", "fillchar?"}, pad_method<Side::kBoth>},
    {"count", {"sub", "start?", "end?"}, count_method},
    {"endswith", {"suffix", "start?", "end?"}, has_affix_method<Side::kRight>},
    {"find", {"sub", "start?", "end?"}, find_method<Side::kLeft>},
    {"format", {"*"}, format_method},
    {"index", {"sub", "start?", "end?"}, index_method<Side::kLeft>},
    {"isalnum", {}, all_characters_method<is_letter_or_numeric>},
    {"isalpha", {}, all_characters_method<is_letter>},
    {"isascii", {}, isascii_method},
    {"isdecimal", {}, all_characters_method<is_decimal>},
    {"isdigit", {}, all_characters_method<is_decimal>},
    {"islower", {}, islower_method},
    {"isnumeric", {}, all_characters_method<is_numeric>},
    {"isspace", {}, all_characters_method<is_space>},
    {"istitle", {}, istitle_method},
    {"isupper", {}, isupper_method},
    {"join", {"iterable"}, join_method},
    {"ljust", {"width", "fillchar?"}, pad_method<Side::kRight>},
    {"lower", {}, case_method<Casing::kLower>},
    {"lstrip", {"chars?"}, strip_method<Side::kLeft>},
    {"partition", {"sep"}, partition_method<Side::kLeft>},
    {"removeprefix", {"prefix"}, remove_affix_method<Side::kLeft>},
    {"removesuffix", {"suffix"}, remove_affix_method<Side::kRight>},
    {"replace", {"old", "new", "count?"}, replace_method},
    {"rfind", {"sub", "start?", "end?"}, find_method<Side::kRight>},
    {"rindex", {"sub", "start?", "end?"}, index_method<Side::kRight>},
    {"rjust", {"width", "fillchar?"}, pad_method<Side::kLeft>},
    {"rpartition", {"sep"}, partition_method<Side::kRight>},
    {"rsplit", {"sep?", "maxsplit?"}, split_method<Side::kRight>},
    {"rstrip", {"chars?"}, strip_method<Side::kRight>},
    {"split", {"sep?", "maxsplit?"}, split_method<Side::kLeft>},
    {"splitlines", {"keepends?"}, splitlines_method},
    {"startswith", {"prefix", "start?", "end?"}, has_affix_method<Side::kLeft>},
    {"strip", {"chars?"}, strip_method<Side::kBoth>},
    {"swapcase", {}, case_method<Casing::kSwapped>},
    {"title", {}, case_method<Casing::kTitleMethod>},
    {"upper", {}, case_method<Casing::kUpper>},
    {"zfill", {"width"}, zfill_method},
};

}  // namespace

Builtins string_methods() { return kStringMethods; }

}  // namespace suri::jinja
