#include "download/http.h"

#include <curl/curl.h>

#include <algorithm>
#include <array>
#include <exception>
#include <new>

#include "download/ascii.h"
#include "download/url.h"

namespace suri::download {
namespace {

constexpr std::chrono::seconds kConnectTimeout{20};
constexpr long kReceiveBufferBytes = 512 << 10;
constexpr size_t kMaxErrorPageBytes = 1 << 20;

std::string header_of(CURL* handle, const char* name) {
  curl_header* header = nullptr;
  return curl_easy_header(handle, name, 0, CURLH_HEADER, -1, &header) == CURLHE_OK ? header->value : "";
}

HttpResponse response_of(CURL* handle, const std::string& url) {
  HttpResponse response{.origin = origin_of(url),
                        .length = parse_count(header_of(handle, "Content-Length")),
                        .error_code = header_of(handle, "X-Error-Code")};
  curl_easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &response.status);
  if (response.status == 206) {
    const std::string range = header_of(handle, "Content-Range");  // bytes FIRST-LAST/SIZE
    const std::string start = range.substr(0, range.find('-'));
    const std::optional<uint64_t> first = parse_count(start.substr(start.find(' ') + 1));
    if (!first) throw IoError("{} sent a part of a file with the range {}", response.origin, quote(range));
    response.offset = *first;
  }
  if (const std::string next = next_link(header_of(handle, "Link")); !next.empty()) {
    response.next_page = resolve_link(url, next);
  }
  return response;
}

// One request in flight. Exceptions must not pass through libcurl, so they wait in `failure`.
struct Transfer {
  using Clock = std::chrono::steady_clock;

  CURL* handle;
  const std::string& url;
  const HttpRequest& request;
  std::chrono::seconds stall_timeout;
  Clock::time_point last_heard = Clock::now();
  std::optional<HttpResponse> response;
  size_t discarded = 0;
  size_t unnoticed = 0;  // bytes since `last_heard`
  std::exception_ptr failure;

  bool receive(std::string_view bytes) {
    if (!response) {
      response = response_of(handle, url);
      if (response->ok() && request.on_start) request.on_start(*response);
    }
    if (response->ok()) {
      request.on_data(bytes);
    } else {
      discarded += bytes.size();
    }
    if ((unnoticed += bytes.size()) >= kLeastProgressBytes) {
      unnoticed = 0;
      last_heard = Clock::now();
    }
    return discarded <= kMaxErrorPageBytes;
  }

  static size_t on_bytes(char* bytes, size_t /*one*/, size_t count, void* context) {
    auto& transfer = *static_cast<Transfer*>(context);
    try {
      return transfer.receive({bytes, count}) ? count : 0;
    } catch (...) {
      transfer.failure = std::current_exception();
      return 0;
    }
  }

  // libcurl calls this at least once a second.
  static int on_tick(void* context, curl_off_t /*total*/, curl_off_t /*done*/, curl_off_t /*upload_total*/,
                     curl_off_t /*upload_done*/) {
    const auto& transfer = *static_cast<const Transfer*>(context);
    return Clock::now() - transfer.last_heard > transfer.stall_timeout ? 1 : 0;
  }
};

// What the handle may point to only during one transfer.
void attach(CURL* handle, Transfer* transfer, const curl_slist* headers, char* detail) {
  curl_easy_setopt(handle, CURLOPT_WRITEDATA, transfer);
  curl_easy_setopt(handle, CURLOPT_XFERINFODATA, transfer);
  curl_easy_setopt(handle, CURLOPT_NOPROGRESS, transfer == nullptr ? 1L : 0L);
  curl_easy_setopt(handle, CURLOPT_HTTPHEADER, headers);
  curl_easy_setopt(handle, CURLOPT_ERRORBUFFER, detail);
}

bool is_redirect(long status) { return (status >= 301 && status <= 303) || status == 307 || status == 308; }

bool is_busy(long status) { return status == 408 || status == 429 || status >= 500; }

bool is_certificate_problem(CURLcode code) {
  return code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE;
}

}  // namespace

HttpClient::HttpClient(const HubSettings& settings)
    : handle_(curl_easy_init(), curl_easy_cleanup),
      token_(access_token(settings)),
      trusted_origin_(origin_of(settings.endpoint)),
      stall_timeout_(settings.stall_timeout) {
  CURL* handle = handle_.get();
  if (handle == nullptr) throw IoError("libcurl cannot start");
  curl_easy_setopt(handle, CURLOPT_USERAGENT, "suri");
  curl_easy_setopt(handle, CURLOPT_CONNECTTIMEOUT, static_cast<long>(kConnectTimeout.count()));
  curl_easy_setopt(handle, CURLOPT_BUFFERSIZE, kReceiveBufferBytes);
  curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, Transfer::on_bytes);
  curl_easy_setopt(handle, CURLOPT_XFERINFOFUNCTION, Transfer::on_tick);
  if (!settings.ca_file.empty()) curl_easy_setopt(handle, CURLOPT_CAINFO, settings.ca_file.c_str());
  if (!settings.ca_folder.empty()) curl_easy_setopt(handle, CURLOPT_CAPATH, settings.ca_folder.c_str());
}

HttpResponse HttpClient::get(const HttpRequest& request) {
  std::string url = request.url;
  for (int redirects = 0; redirects <= kMaxRedirects; ++redirects) {
    HttpResponse response = exchange(url, request);
    if (is_busy(response.status)) {
      TransientError error("{} answered with status {}{}", response.origin, response.status,
                           response.status == 429 ? " (too many requests)" : "");
      if (const auto seconds = parse_count(header_of(handle_.get(), "Retry-After"))) {
        error.retry_after = std::chrono::seconds(std::min<uint64_t>(*seconds, UINT32_MAX));
      }
      throw TransientError(error);
    }
    const char* location = nullptr;
    curl_easy_getinfo(handle_.get(), CURLINFO_REDIRECT_URL, &location);
    if (!is_redirect(response.status) || location == nullptr) return response;
    url = location;
  }
  throw IoError("{} redirects more than {} times", origin_of(request.url), kMaxRedirects);
}

HttpResponse HttpClient::exchange(const std::string& url, const HttpRequest& request) {
  // Messages name only the origin: the rest of a URL may hold a password or a signature.
  const std::string origin = origin_of(url);
  if (trusted_origin_.starts_with("https:") && !origin.starts_with("https:")) {
    throw IoError("{} leads to {}, which is not encrypted", trusted_origin_, origin);
  }
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers(nullptr, curl_slist_free_all);
  if (has_token() && origin == trusted_origin_) {
    headers.reset(curl_slist_append(nullptr, ("Authorization: Bearer " + token_).c_str()));
    if (!headers) throw std::bad_alloc();
  }
  CURL* handle = handle_.get();
  const std::string range = fmt::format("{}-", request.offset);
  curl_easy_setopt(handle, CURLOPT_URL, url.c_str());
  curl_easy_setopt(handle, CURLOPT_RANGE, request.offset > 0 ? range.c_str() : nullptr);

  Transfer transfer{.handle = handle, .url = url, .request = request, .stall_timeout = stall_timeout_};
  std::array<char, CURL_ERROR_SIZE> detail{};
  attach(handle, &transfer, headers.get(), detail.data());
  const CURLcode code = curl_easy_perform(handle);
  attach(handle, nullptr, nullptr, nullptr);

  long bytes_sent = 0;
  curl_easy_getinfo(handle, CURLINFO_REQUEST_SIZE, &bytes_sent);
  has_connected_ |= bytes_sent > 0;
  if (transfer.failure) std::rethrow_exception(transfer.failure);
  if (code == CURLE_OK || transfer.discarded > 0) return response_of(handle, url);

  std::string cause(trim(detail[0] != '\0' ? detail.data() : curl_easy_strerror(code)));
  if (code == CURLE_ABORTED_BY_CALLBACK)
    cause = fmt::format("less than {} bytes came in {} s", kLeastProgressBytes, stall_timeout_.count());
  if (is_certificate_problem(code)) {
    throw IoError("cannot trust {}: {}; SSL_CERT_FILE names the certificates to trust", origin, cause);
  }
  // A network that has never worked is most likely off, and the user should hear that at once.
  if (!has_connected_) throw IoError("cannot reach {}: {}; check the network, or HF_ENDPOINT", origin, cause);
  throw TransientError("the connection to {} failed: {}", origin, cause);
}

}  // namespace suri::download
