#include "download/model_request.h"

#include <algorithm>

#include "base/error.h"
#include "download/ascii.h"

namespace suri::download {
namespace {

// The hub's own rule. It keeps a name safe in a URL, and unambiguous in the cache, where "--" joins names.
bool is_hub_name(std::string_view name) {
  constexpr size_t kMaxNameBytes = 96;
  const auto allowed = [](char c) { return is_alphanumeric(c) || c == '-' || c == '_' || c == '.'; };
  return !name.empty() && name.size() <= kMaxNameBytes && name != "." && std::ranges::all_of(name, allowed) &&
         name.find("..") == std::string_view::npos && name.find("--") == std::string_view::npos;
}

}  // namespace

ModelRequest parse_model_request(std::string_view text) {
  const size_t colon = text.find(':');
  const std::string_view repository = text.substr(0, colon);
  const size_t slash = repository.find('/');
  if (slash == std::string_view::npos || !is_hub_name(repository.substr(0, slash)) ||
      !is_hub_name(repository.substr(slash + 1)) || text.ends_with(':')) {
    throw ArgumentError("{} is not a repository; write OWNER/NAME or OWNER/NAME:QUANT", quote(text));
  }
  ModelRequest request{.repository = std::string(repository)};
  if (colon != std::string_view::npos) request.tag = text.substr(colon + 1);
  if (request.tag == "latest") request.tag.clear();  // llama.cpp's name for the default
  return request;
}

}  // namespace suri::download
