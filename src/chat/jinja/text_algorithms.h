#pragma once

#include <cstdint>
#include <string_view>

#include "chat/jinja/text.h"

// Python's string algorithms, on texts that keep their origins. A negative `limit` means no limit.
namespace suri::jinja {

inline constexpr size_t kNotFound = std::string_view::npos;

// Byte offsets, or kNotFound.
size_t find_first(std::string_view text, std::string_view part, size_t from = 0);
size_t find_last(std::string_view text, std::string_view part);

enum class Side { kLeft, kRight, kBoth };

// Removes any of `characters`, or white space if that is null.
Text strip(const Text& text, Side side, const Text* characters = nullptr);

// Splits at `separator`, or at runs of white space if that is null, working from the given side.
Vector<Text> split(const Text& text, const Text* separator, int64_t limit, Side side = Side::kLeft);

Vector<Text> split_lines(const Text& text, bool keep_ends);
Vector<Text> split_characters(const Text& text);
Text replace(const Text& text, std::string_view old_part, const Text& new_part, int64_t limit);

// Adds `fill` on a side until there are `width` characters.
Text pad(const Text& text, int64_t width, Side side, const Text& fill);

// Markup, with HTML's special characters escaped unless the text was markup already.
Text escape_html(const Text& text);

// `text` as it enters `host` through an operator or a method: escaped if the host is markup.
inline Text admit(const Text& host, const Text& text) { return host.is_markup() ? escape_html(text) : text; }

}  // namespace suri::jinja
