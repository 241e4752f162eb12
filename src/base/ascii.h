#pragma once

#include <string>
#include <string_view>
#include <vector>

// For names, flags and headers. The locale has no say, and bytes past ASCII stay as they are.
namespace suri {

std::string to_lower(std::string_view text);
std::string to_upper(std::string_view text);

// Without the spaces, tabs and line ends around it.
std::string_view trim(std::string_view text);

// The items between any of the marks, also the empty ones, so there is at least one.
std::vector<std::string> split_at(std::string_view text, std::string_view marks);

}  // namespace suri
