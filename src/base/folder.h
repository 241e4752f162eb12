#pragma once

#include <filesystem>
#include <string_view>
#include <system_error>
#include <vector>

namespace suri {

// In libstdc++, a failed allocation ends the process within std::filesystem's iterators, and within `/` after
// a path that ends in a slash. These two take their place.

std::filesystem::path in_folder(const std::filesystem::path& folder, std::string_view name);

// The paths of a folder's entries, sorted; after an error, those that could be listed.
std::vector<std::filesystem::path> list_folder(const std::filesystem::path& folder, std::error_code& error);

}  // namespace suri
