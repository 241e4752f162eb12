#include "base/folder.h"

#include <dirent.h>

#include <algorithm>
#include <cerrno>
#include <memory>
#include <new>

namespace suri {

std::filesystem::path in_folder(const std::filesystem::path& folder, std::string_view name) {
  return std::string(folder).append(folder.has_filename() ? "/" : "").append(name);
}

std::vector<std::filesystem::path> list_folder(const std::filesystem::path& folder, std::error_code& error) {
  const auto close_listing = [](DIR* opened) { closedir(opened); };
  const std::unique_ptr<DIR, decltype(close_listing)> listing(opendir(folder.c_str()), close_listing);
  std::vector<std::filesystem::path> paths;
  while (listing) {
    errno = 0;
    const dirent* entry = readdir(listing.get());
    if (entry == nullptr) break;
    if (const std::string_view name = entry->d_name; name != "." && name != "..")
      paths.push_back(in_folder(folder, name));
  }
  if (errno == ENOMEM) throw std::bad_alloc();  // or the folder would seem to lack files
  error.assign(errno, std::generic_category());
  std::ranges::sort(paths);
  return paths;
}

}  // namespace suri
