#pragma once

#include <utility>
// Boost 1.81 needs the above.
#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>
#include <set>

#include "server/http/http_server.h"
#include "server/http/request_reader.h"

namespace suri::server {

namespace asio = boost::asio;
using Clock = std::chrono::steady_clock;
using Socket = asio::basic_stream_socket<asio::generic::stream_protocol, asio::io_context::executor_type>;

// How long a thread that is out of memory waits before it tries again.
inline constexpr std::chrono::milliseconds kTimeForMemory{1};

class Connection;

// What the connections of a server share. Only the loop's thread changes it.
struct Commons {
  HttpOptions options;
  HttpHandler* handler = nullptr;
  asio::io_context loop{1};
  asio::thread_pool workers{static_cast<size_t>(options.workers)};
  std::set<std::shared_ptr<Connection>> connections;
  int requests = 0;
  size_t body_bytes = 0;
  bool is_draining = false;

  // Any thread may stop the loop for good. To stop `loop` alone makes it look for news that it has missed.
  std::atomic<bool> is_stopping = false;
  void stop() {
    is_stopping = true;
    loop.stop();
  }
};

// One client's requests, one after another. It watches the socket all the while, and so sees the client
// leave.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(Commons& commons, Socket socket);

  void start();
  void close();
  void catch_up();  // with news that could not be posted

  bool is_idle() const { return phase_ == Phase::kIdle; }
  bool is_answering() const { return phase_ == Phase::kAnswering; }
  Clock::time_point since() const { return since_; }

 private:
  // It lingers after refusing a body that is still coming: to close at once would make the client lose the
  // refusal.
  enum class Phase { kIdle, kReading, kAnswering, kLingering, kClosed };

  template <class Action>
  auto guarded(Action action);
  void allow(Clock::duration time);
  void time_out();
  void watch();
  void receive();
  void parse();
  bool count_as_body(size_t bytes);
  bool admit_head();
  void dispatch();
  void refuse(int status, const std::string& message);
  template <class Work, class Then>
  void run_on_worker(Work work, Then then);
  void respond(HttpResponse response);
  void write_head(HttpResponse& response, bool is_stream);
  void pump();
  void send_events(const std::string& events, bool is_done);
  void append_chunk(std::string_view bytes);
  void flush();
  void release();
  void finish();

  Commons& commons_;
  Socket socket_;
  asio::steady_timer timer_;
  Phase phase_ = Phase::kIdle;
  Clock::time_point since_;
  bool is_watching_ = false;
  bool is_blocked_ = false;  // by a client that does not read
  bool is_working_ = false;
  std::string input_;
  std::string output_;
  size_t sent_ = 0;

  // Of the present request.
  std::optional<RequestReader> reader_;
  size_t body_bytes_ = 0;
  bool has_place_ = false;  // among the requests that are counted
  std::shared_ptr<Pending> pending_;
  int status_ = 0;
  bool has_ended_ = false;  // all of the response is in the output
  bool keeps_alive_ = false;
  std::shared_ptr<std::atomic<bool>> is_woken_ = std::make_shared<std::atomic<bool>>(false);
  std::atomic<bool> has_left_ = false;
};

}  // namespace suri::server
