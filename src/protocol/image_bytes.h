#pragma once

#include <string>
#include <string_view>

namespace suri {

inline constexpr size_t kMaxImageFileBytes = size_t{256} << 20;

// The files that a request may name. By default there are none.
struct ImageAccess {
  std::string folder;  // without links in its path, as `image_folder_at` gives it
  bool any_file = false;
  std::string_view folder_setting = "--media-path";  // what a refusal calls it
};

// Throws unless it is a folder. `origin` is the flag or the option that an error names.
std::string image_folder_at(const std::string& path, std::string_view origin);

std::string data_url_of(std::string_view bytes);

// From a data URL, bare Base64, a file: URL or a path. No other URL is fetched.
std::string read_image_bytes(std::string_view url, const std::string& field, const ImageAccess& access);

}  // namespace suri
