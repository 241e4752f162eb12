#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"
#include "download/settings.h"

namespace suri::download {

inline constexpr int kMaxRedirects = 20;

// Fewer bytes count as none, since an answer that drips might never end.
inline constexpr size_t kLeastProgressBytes = 1024;

// A failure that may pass: a cut or stalled connection, or a busy server.
class TransientError : public IoError {
 public:
  using IoError::IoError;

  std::optional<std::chrono::seconds> retry_after;  // how long the server asks to be left alone
};

struct HttpResponse {
  long status = 0;
  std::string origin;              // who answered, after redirects
  uint64_t offset = 0;             // where in the file the body starts
  std::optional<uint64_t> length;  // of the body
  std::string next_page;           // a URL, or empty
  std::string error_code;          // the hub's own, such as GatedRepo

  bool ok() const { return status == 200 || status == 206; }
};

struct HttpRequest {
  std::string url;
  uint64_t offset = 0;  // the first byte wanted; the server may send them all even so

  // Called only for a response that is `ok()`. Either may throw.
  std::function<void(const HttpResponse&)> on_start;  // before the body's first byte; may be empty
  std::function<void(std::string_view)> on_data;
};

// GET over libcurl. The token goes only to the origin of the settings' endpoint.
class HttpClient {
 public:
  explicit HttpClient(const HubSettings& settings);

  bool has_token() const { return !token_.empty(); }

  // Follows redirects. Throws TransientError if another try may help, and IoError if no server answers.
  HttpResponse get(const HttpRequest& request);

 private:
  HttpResponse exchange(const std::string& url, const HttpRequest& request);

  std::unique_ptr<void, void (*)(void*)> handle_;
  std::string token_;
  std::string trusted_origin_;
  std::chrono::seconds stall_timeout_;
  bool has_connected_ = false;
};

}  // namespace suri::download
