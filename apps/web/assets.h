#pragma once

#include <span>
#include <string_view>

namespace suri::web {

struct Asset {
  std::string_view path;  // as in "/index.html"
  std::string_view content_type;
  std::string_view bytes;
};

// The files of the chat page. There are none in a build without the page.
std::span<const Asset> assets();

}  // namespace suri::web
