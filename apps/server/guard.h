#pragma once

#include <array>
#include <vector>

#include "server/http/message.h"

namespace suri::server {

struct GuardOptions {
  std::vector<std::string> keys;
  std::vector<std::string> origins;  // of the web pages that may call, besides the server's own; "*" for all
  std::vector<std::string> hosts;    // names for a server on loopback, besides the local ones; "*" for all
};

// Decides who may ask. The checks throw Failure.
class Guard {
 public:
  Guard(const GuardOptions& options, bool is_on_loopback);

  // A page from elsewhere can make a browser send requests here: directly, which shows in Origin, or under
  // a name of its own that it points at this machine, which shows in Host.
  void check_source(const RequestHead& head) const;
  void check_key(const RequestHead& head) const;

  void add_cors_headers(const RequestHead& head, Headers& headers) const;

 private:
  using Digest = std::array<unsigned char, 32>;

  static Digest digest_of(std::string_view key);

  std::vector<Digest> keys_;
  std::vector<std::string> origins_;
  std::vector<std::string> hosts_;
};

}  // namespace suri::server
