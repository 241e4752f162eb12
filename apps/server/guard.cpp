#include "server/guard.h"

#include <arpa/inet.h>
#include <openssl/crypto.h>
#include <openssl/sha.h>

#include <algorithm>

#include "base/ascii.h"
#include "base/error.h"
#include "server/failure.h"

namespace suri::server {
namespace {

std::string without_port(std::string_view host) {
  const size_t last = host.find_last_not_of("0123456789");
  if (last != std::string_view::npos && host[last] == ':') host = host.substr(0, last);
  if (host.ends_with('.')) host.remove_suffix(1);
  return to_lower(host);
}

bool is_local(const std::string& name) {
  in_addr address{};
  if (inet_pton(AF_INET, name.c_str(), &address) == 1) return name.starts_with("127.") || name == "0.0.0.0";
  const bool is_one_name =
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-._") == std::string::npos;
  return name == "localhost" || name == "[::1]" || (is_one_name && name.ends_with(".localhost"));
}

bool is_listed(const std::vector<std::string>& list, std::string_view name) {
  return std::ranges::any_of(list, [&](const std::string& known) { return known == "*" || known == name; });
}

}  // namespace

Guard::Guard(const GuardOptions& options, bool is_on_loopback) {
  std::ranges::transform(options.keys, std::back_inserter(keys_), digest_of);
  std::ranges::transform(options.hosts, std::back_inserter(hosts_), without_port);
  if (!is_on_loopback) hosts_ = {"*"};
  for (std::string_view origin : options.origins) {
    if (origin.ends_with('/')) origin.remove_suffix(1);
    const size_t scheme = origin.find("://");
    if (origin != "*" && origin != "null" &&
        (scheme == origin.npos || origin.find_first_of("/*", scheme + 3) != origin.npos))
      throw ArgumentError("--allow-origin: expected * or an origin such as http://localhost:3000, not {}",
                          quote(origin));
    origins_.push_back(to_lower(origin));
  }
}

Guard::Digest Guard::digest_of(std::string_view key) {
  Digest digest{};
  SHA256(reinterpret_cast<const unsigned char*>(key.data()), key.size(), digest.data());
  return digest;
}

void Guard::check_source(const RequestHead& head) const {
  const std::string host = to_lower(head.header("host"));
  if (!host.empty() && !is_local(without_port(host)) && !is_listed(hosts_, without_port(host)))
    throw Failure{403,
                  fmt::format("Host: {} is not a name of this server; --allow-host adds one", quote(host)),
                  "Host"};
  if (!head.headers.contains("origin")) return;
  const std::string origin = to_lower(head.header("origin"));
  if (origin != "http://" + host && origin != "https://" + host && !is_listed(origins_, origin))
    throw Failure{403,
                  fmt::format("Origin: pages from {} may not call this server; --allow-origin lets them",
                              quote(origin)),
                  "Origin"};
}

// Digests are compared, so that the time tells nothing of a key's bytes or of its length.
void Guard::check_key(const RequestHead& head) const {
  std::string_view bearer = head.header("authorization");
  if (to_lower(bearer.substr(0, 7)) == "bearer ") bearer.remove_prefix(bearer.find_first_not_of(' ', 7));
  bool is_known = keys_.empty();
  for (const std::string_view given : {bearer, head.header("x-api-key")}) {
    const Digest digest = keys_.empty() ? Digest{} : digest_of(given);
    for (const Digest& key : keys_) is_known |= CRYPTO_memcmp(key.data(), digest.data(), key.size()) == 0;
  }
  if (!is_known) throw Failure{401, "Authorization: the API key is missing or wrong", "Authorization"};
}

void Guard::add_cors_headers(const RequestHead& head, Headers& headers) const {
  if (origins_.empty()) return;
  headers["Vary"] = "Origin";
  const std::string_view origin = head.header("origin");
  if (origin.empty() || !is_listed(origins_, to_lower(origin))) return;
  headers["Access-Control-Allow-Origin"] = origin;
  if (head.method != "OPTIONS") return;
  headers.insert(
      {{"Access-Control-Allow-Methods", "GET, POST, DELETE"},
       {"Access-Control-Allow-Headers", std::string(head.header("access-control-request-headers"))},
       {"Access-Control-Allow-Private-Network", "true"},
       {"Access-Control-Max-Age", "600"}});
}

}  // namespace suri::server
