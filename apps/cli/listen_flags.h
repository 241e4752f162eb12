#pragma once

#include "cli/flags.h"
#include "server/http/http_server.h"
#include "server/router.h"

namespace suri::cli {

// Where the server listens, whom it answers, and how much it takes.
class ListenFlags {
 public:
  explicit ListenFlags(Flags& flags);
  ListenFlags(const ListenFlags&) = delete;
  ListenFlags& operator=(const ListenFlags&) = delete;

  server::HttpOptions http_options() const;
  bool limits_body() const { return body_mib_.has_value(); }
  server::RouterOptions router_options() const;  // reads the files of keys

 private:
  server::HttpOptions http_;
  server::RouterOptions router_;
  std::vector<std::string> key_files_;
  int workers_ = -1;
  std::optional<int> body_mib_;
  int timeout_ = static_cast<int>(http_.timeout.count());
  int drain_time_ = static_cast<int>(http_.drain_time.count());
};

}  // namespace suri::cli
