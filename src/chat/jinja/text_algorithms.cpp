#include "chat/jinja/text_algorithms.h"

#include <algorithm>

#include "base/error.h"
#include "chat/jinja/characters.h"

namespace suri::jinja {
namespace {

bool matches_at(std::string_view text, size_t at, std::string_view part) {
  spend_on_bytes(part.size());
  return text.substr(at, part.size()) == part;
}

// The bytes at one end of `text` whose characters all pass `test`.
template <class Test>
size_t run_length(std::string_view text, Side side, Test test) {
  const size_t size = text.size();
  while (!text.empty()) {
    const Character next = side == Side::kLeft ? first_character(text) : last_character(text);
    if (!test(next)) break;
    text = text.substr(side == Side::kLeft ? next.bytes.size() : 0, text.size() - next.bytes.size());
  }
  return size - text.size();
}

// Removes `size` bytes from one end of `text`, and returns them.
Text cut_off(Text& text, size_t size, Side side) {
  const size_t at = side == Side::kLeft ? size : text.size() - size;
  Text left = text.slice(0, at);
  text = text.slice(at);
  if (side == Side::kRight) std::swap(left, text);
  return left;
}

Vector<Text> split_words(Text text, int64_t limit, Side side) {
  const auto in_word = [](const Character& next) { return !is_space(next.code); };
  Vector<Text> words;
  for (text = strip(text, side); !text.empty(); text = strip(text, side)) {
    words.push_back(cut_off(text, limit-- == 0 ? text.size() : run_length(text.view(), side, in_word), side));
  }
  return words;
}

Vector<Text> split_at(Text text, std::string_view separator, int64_t limit, Side side) {
  if (separator.empty()) throw FormatError("cannot split at an empty separator");
  Vector<Text> parts;
  while (limit-- != 0) {
    const size_t at =
        side == Side::kLeft ? find_first(text.view(), separator) : find_last(text.view(), separator);
    if (at == kNotFound) break;
    parts.push_back(cut_off(text, side == Side::kLeft ? at : text.size() - at - separator.size(), side));
    cut_off(text, separator.size(), side);
  }
  parts.push_back(text);
  return parts;
}

}  // namespace

size_t find_first(std::string_view text, std::string_view part, size_t from) {
  if (part.empty()) return from;
  while (from + part.size() <= text.size()) {
    const size_t at = text.find(part[0], from);
    spend_on_bytes(std::min(at, text.size()) - from);
    if (at == kNotFound || matches_at(text, at, part)) return at;
    from = at + 1;
  }
  return kNotFound;
}

size_t find_last(std::string_view text, std::string_view part) {
  if (part.size() > text.size()) return kNotFound;
  if (part.empty()) return text.size();
  for (size_t at = text.size() - part.size() + 1; at-- > 0;) {
    if (at % 8 == 0) spend();
    if (text[at] == part[0] && matches_at(text, at, part)) return at;
  }
  return kNotFound;
}

Text strip(const Text& text, Side side, const Text* characters) {
  if (side == Side::kBoth) return strip(strip(text, Side::kLeft, characters), Side::kRight, characters);
  const auto is_unwanted = [&](const Character& next) {
    return characters ? find_first(characters->view(), next.bytes) != kNotFound : is_space(next.code);
  };
  Text rest = text;
  cut_off(rest, run_length(text.view(), side, is_unwanted), side);
  return rest;
}

Vector<Text> split(const Text& text, const Text* separator, int64_t limit, Side side) {
  Vector<Text> parts =
      separator ? split_at(text, separator->view(), limit, side) : split_words(text, limit, side);
  if (side == Side::kRight) std::reverse(parts.begin(), parts.end());
  return parts;
}

Vector<Text> split_lines(const Text& text, bool keep_ends) {
  const auto in_line = [](const Character& next) { return !is_line_break(next.code); };
  Vector<Text> lines;
  for (Text rest = text; !rest.empty();) {
    const size_t size = run_length(rest.view(), Side::kLeft, in_line);
    const std::string_view tail = rest.view().substr(size);
    size_t end = size;
    if (!tail.empty()) end += tail.starts_with("\r\n") ? 2 : first_character(tail).bytes.size();
    lines.push_back(cut_off(rest, end, Side::kLeft).slice(0, keep_ends ? end : size));
  }
  return lines;
}

Vector<Text> split_characters(const Text& text) {
  Vector<Text> characters;
  characters.reserve(count_characters(text.view()));
  for (Text rest = text.as_markup(false); !rest.empty();) {
    characters.push_back(cut_off(rest, first_character(rest.view()).bytes.size(), Side::kLeft));
  }
  return characters;
}

Text replace(const Text& text, std::string_view old_part, const Text& new_part, int64_t limit) {
  TextBuilder out;
  size_t copied = 0;
  for (size_t from = 0; from <= text.size() && limit-- != 0;) {
    const size_t at = find_first(text.view(), old_part, from);
    if (at == kNotFound) break;
    spend(2);
    out.add(text.slice(copied, at));
    out.add(new_part);
    from = copied = at + old_part.size();
    // The empty string is found between any two characters.
    if (old_part.empty())
      from += at == text.size() ? 1 : first_character(text.view().substr(at)).bytes.size();
  }
  out.add(text.slice(copied));
  return out.finish().as_markup(text.is_markup());
}

Text pad(const Text& text, int64_t width, Side side, const Text& fill) {
  const int64_t missing = width - static_cast<int64_t>(count_characters(text.view()));
  if (missing <= 0) return text;
  int64_t before = side == Side::kLeft ? missing : 0;
  if (side == Side::kBoth) before = missing / 2 + (missing & width & 1);  // str.center's rounding
  TextBuilder out;
  out.add_repeated(fill, before);
  out.add(text);
  out.add_repeated(fill, missing - before);
  return out.finish().as_markup(text.is_markup());
}

Text escape_html(const Text& text) {
  if (text.is_markup()) return text;
  constexpr std::string_view kSpecial = "&<>'\"";
  constexpr std::string_view kEntities[] = {"&amp;", "&lt;", "&gt;", "&#39;", "&#34;"};
  TextBuilder out;
  for_each_character(text, [&](const Character& next, Origin origin) {
    const size_t index = kSpecial.find(next.bytes);
    out.add(index == kNotFound ? next.bytes : kEntities[index], origin);
  });
  return out.finish().as_markup(true);
}

}  // namespace suri::jinja
