#pragma once

#include <string>
#include <string_view>

namespace suri::cli {

// Replaces \n, \t, \r, \', \", \\ and \xNN. Any other backslash stays as it is.
std::string unescape(std::string_view text);

}  // namespace suri::cli
