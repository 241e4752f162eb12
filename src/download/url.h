#pragma once

#include <string>
#include <string_view>

namespace suri::download {

// As "https://host:443". Throws IoError if `url` is not one for HTTP or HTTPS.
std::string origin_of(const std::string& url);

// The URL that a link on the page `base` leads to.
std::string resolve_link(const std::string& base, const std::string& link);

// Percent-encodes a path, keeping its slashes.
std::string escape_path(std::string_view path);

// The target of rel="next" in a Link header, or "".
std::string next_link(std::string_view header);

}  // namespace suri::download
