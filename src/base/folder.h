#pragma once

#include <filesystem>
#include <system_error>
#include <vector>

namespace suri {

// The paths of a folder's entries, sorted; after an error, those that could be listed. Use it in place of
// std::filesystem's iterators, which in libstdc++ end the process if an allocation fails.
std::vector<std::filesystem::path> list_folder(const std::filesystem::path& folder, std::error_code& error);

}  // namespace suri
