#include "download/url.h"

#include <curl/curl.h>

#include <memory>
#include <new>

#include "base/error.h"
#include "download/ascii.h"

namespace suri::download {
namespace {

// libcurl's own parser, so that the origin that is checked is the one that it connects to.
class ParsedUrl {
 public:
  explicit ParsedUrl(const std::string& url) {
    if (!handle_) throw std::bad_alloc();
    follow(url);
  }

  void follow(const std::string& link) {
    const bool parsed = curl_url_set(handle_.get(), CURLUPART_URL, link.c_str(), 0) == CURLUE_OK;
    const std::string scheme = part(CURLUPART_SCHEME);
    if (!parsed || (scheme != "http" && scheme != "https")) {
      throw IoError("{} is not an HTTP or HTTPS address", quote(link));
    }
  }

  std::string part(CURLUPart which, unsigned flags = 0) const {
    char* text = nullptr;
    curl_url_get(handle_.get(), which, &text, flags);
    const std::unique_ptr<char, void (*)(void*)> owner(text, curl_free);
    return text != nullptr ? text : "";
  }

 private:
  std::unique_ptr<CURLU, void (*)(CURLU*)> handle_{curl_url(), curl_url_cleanup};
};

}  // namespace

std::string origin_of(const std::string& url) {
  const ParsedUrl parsed(url);
  return fmt::format("{}://{}:{}", parsed.part(CURLUPART_SCHEME), parsed.part(CURLUPART_HOST),
                     parsed.part(CURLUPART_PORT, CURLU_DEFAULT_PORT));
}

std::string resolve_link(const std::string& base, const std::string& link) {
  ParsedUrl parsed(base);
  parsed.follow(link);
  return parsed.part(CURLUPART_URL);
}

std::string escape_path(std::string_view path) {
  std::string escaped;
  for (const char c : path) {
    if (is_alphanumeric(c) || std::string_view("/-._~").find(c) != std::string_view::npos) {
      escaped += c;
    } else {
      escaped += fmt::format("%{:02X}", static_cast<unsigned char>(c));
    }
  }
  return escaped;
}

std::string next_link(std::string_view header) {
  for (size_t open = header.find('<'); open != std::string_view::npos;) {
    const size_t close = header.find('>', open);
    if (close == std::string_view::npos) break;
    const size_t following = header.find('<', close);
    std::string parameters = to_upper(header.substr(close, following - close));
    std::erase_if(parameters, [](char c) { return c == '"' || c == ' '; });
    if (parameters.find(";REL=NEXT") != std::string::npos)
      return std::string(header.substr(open + 1, close - open - 1));
    open = following;
  }
  return {};
}

}  // namespace suri::download
