#pragma once

#include <chrono>

#include "server/http/message.h"

namespace suri::server {

inline constexpr size_t kMaxHeaderBytes = size_t{64} << 10;
inline constexpr size_t kMaxConnections = 16384;
inline constexpr size_t kLargestBodiesAtOnce = 8;
inline constexpr std::chrono::seconds kHeaderTime{30};

struct HttpOptions {
  std::string host = "127.0.0.1";  // a name, an address, or a path that ends in .sock
  int port = 8080;                 // 0 for any that is free
  bool shares_port = false;
  int workers = 4;  // threads that run `answer`
  size_t most_body_bytes = size_t{64} << 20;
  int most_requests = 1024;           // between their bodies' arrival and their end
  std::chrono::seconds timeout{600};  // to be idle, to send a body, and to take more of an answer
  std::chrono::seconds drain_time{120};
};

// HTTP/1.1 on a thread of its own, which never waits for a client or for the handler's `answer`.
class HttpServer {
 public:
  // Throws if it cannot listen.
  explicit HttpServer(const HttpOptions& options);
  ~HttpServer();

  std::string url() const;
  bool is_on_loopback() const;

  // The handler must outlive the server.
  void start(HttpHandler& handler);

  // From now on, SIGTERM and SIGINT close the door, and the requests in flight have the drain time to end.
  // A second signal ends them at once.
  void drain_on_signals();
  void wait_until_drained();

 private:
  class Listener;
  std::unique_ptr<Listener> listener_;
};

}  // namespace suri::server
