#include <sys/resource.h>
#include <sys/stat.h>

#include "server/http/connection.h"
// Boost comes after our header, which prepares for it.
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <cstring>
#include <thread>

#include "base/error.h"
#include "base/log.h"

namespace suri::server {
namespace {

using Protocol = asio::generic::stream_protocol;

// Raises the limit of open files as far as it may go, and leaves some for other uses.
size_t find_most_connections() {
  constexpr rlim_t kOtherFiles = 128;
  rlimit files{};
  if (getrlimit(RLIMIT_NOFILE, &files) != 0) return kMaxConnections;
  const rlimit raised{
      std::max(files.rlim_cur, std::min<rlim_t>(files.rlim_max, kMaxConnections + kOtherFiles)),
      files.rlim_max};
  if (setrlimit(RLIMIT_NOFILE, &raised) == 0) files = raised;
  return std::min<rlim_t>(files.rlim_cur - std::min(files.rlim_cur / 2, kOtherFiles), kMaxConnections);
}

}  // namespace

class HttpServer::Listener {
 public:
  explicit Listener(const HttpOptions& options) : commons{options} {
    try {
      options.host.ends_with(".sock") ? listen_at_path(options.host) : listen_at_port(options);
      acceptor_.listen();
    } catch (const boost::system::system_error& error) {
      throw IoError("cannot listen on {}, port {}: {}", quote(options.host), options.port,
                    error.code().message());
    }
  }

  ~Listener() {  // NOLINT(bugprone-exception-escape): only a failed join would throw
    commons.stop();
    if (thread.joinable()) thread.join();
    while (!commons.connections.empty()) (*commons.connections.begin())->close();
    commons.workers.join();
    if (!socket_path_.empty()) unlink(socket_path_.c_str());
  }

  // Asio itself allocates, so a lack of memory may come out of the loop, and take the pending accept with it.
  void run() {
    for (bool is_accepting = true; !commons.is_stopping; commons.loop.restart()) {
      try {
        if (!is_accepting) accept_anew();
        is_accepting = true;
        for (auto next = commons.connections.begin(); next != commons.connections.end();)
          (*next++)->catch_up();
        commons.loop.run();
      } catch (const std::bad_alloc&) {
        is_accepting = false;
        std::this_thread::sleep_for(kTimeForMemory);
      }
    }
  }

  void accept() {
    acceptor_.async_accept([this](const boost::system::error_code& error, Socket socket) {
      if (commons.is_draining || error == asio::error::operation_aborted) return;
      if (!error) {
        welcome(std::move(socket));
        return accept();
      }
      timer_.expires_after(std::chrono::milliseconds(50));  // most likely out of files, which may pass
      timer_.async_wait([this](const boost::system::error_code& stopped) {
        if (!stopped && !commons.is_draining) accept();
      });
    });
  }

  void await_signal() {
    signals.async_wait([this](const boost::system::error_code& error, int /*signal*/) {
      if (error) return;
      if (commons.is_draining) return commons.stop();
      drain();
      await_signal();
    });
  }

  Commons commons;
  asio::signal_set signals{commons.loop};
  std::string url;
  bool is_on_loopback = false;
  std::thread thread;

 private:
  void accept_anew() {
    if (commons.is_draining) return commons.stop();  // its timer may be what failed
    boost::system::error_code error;
    acceptor_.cancel(error);
    timer_.cancel();
    accept();
  }

  void listen_at_port(const HttpOptions& options) {
    using Tcp = asio::ip::tcp;
    const std::string& host = options.host;
    const bool is_bracketed = host.starts_with('[') && host.ends_with(']');
    const auto found = Tcp::resolver(commons.loop)
                           .resolve(is_bracketed ? host.substr(1, host.size() - 2) : host,
                                    std::to_string(options.port), Tcp::resolver::numeric_service);
    Tcp::endpoint endpoint = found.begin()->endpoint();
    for (const auto& other : found) {
      if (other.endpoint().address().is_v4() && !endpoint.address().is_v4()) endpoint = other.endpoint();
    }
    acceptor_.open(endpoint.protocol());
    acceptor_.set_option(Socket::reuse_address(true));
    const int on = 1;
    if (options.shares_port) setsockopt(acceptor_.native_handle(), SOL_SOCKET, SO_REUSEPORT, &on, sizeof on);
    acceptor_.bind(endpoint);
    std::memcpy(endpoint.data(), acceptor_.local_endpoint().data(), endpoint.size());
    const std::string address = endpoint.address().to_string();
    url = fmt::format("http://{}:{}", endpoint.address().is_v4() ? address : "[" + address + "]",
                      endpoint.port());
    is_on_loopback = endpoint.address().is_loopback() || address.starts_with("::ffff:127.");
  }

  void listen_at_path(const std::string& path) {
    const Protocol::endpoint endpoint = asio::local::stream_protocol::endpoint(path);
    // One that a killed server has left behind.
    boost::system::error_code error;
    Socket(commons.loop).connect(endpoint, error);
    struct stat status {};
    if (error == asio::error::connection_refused && lstat(path.c_str(), &status) == 0 &&
        S_ISSOCK(status.st_mode))
      unlink(path.c_str());
    acceptor_.open(endpoint.protocol());
    acceptor_.bind(endpoint);
    socket_path_ = path;
    url = "unix:" + path;
  }

  // At the limit, the one that has waited longest without a whole request gives way.
  void welcome(Socket socket) {
    if (commons.connections.size() >= most_connections_) {
      const auto rank = [](const auto& known) { return std::pair(known->is_answering(), known->since()); };
      const auto oldest = std::ranges::min(commons.connections, {}, rank);
      if (oldest->is_answering()) return;
      oldest->close();
    }
    boost::system::error_code not_tcp;
    socket.set_option(asio::ip::tcp::no_delay(true), not_tcp);
    socket.set_option(Socket::keep_alive(true), not_tcp);
    const auto connection = std::make_shared<Connection>(commons, std::move(socket));
    commons.connections.insert(connection);
    connection->start();
  }

  void drain() {
    commons.is_draining = true;
    log(LogLevel::kInfo, fmt::format("stopping, once {} requests have ended", commons.requests));
    boost::system::error_code error;
    acceptor_.close(error);
    for (const auto& connection : std::set(commons.connections)) {
      if (connection->is_idle()) connection->close();
    }
    if (commons.connections.empty()) commons.stop();
    timer_.expires_after(commons.options.drain_time);
    timer_.async_wait([this](const boost::system::error_code& /*error*/) { commons.stop(); });
  }

  asio::basic_socket_acceptor<Protocol, asio::io_context::executor_type> acceptor_{commons.loop};
  asio::steady_timer timer_{commons.loop};
  size_t most_connections_ = find_most_connections();
  std::string socket_path_;
};

HttpServer::HttpServer(const HttpOptions& options) : listener_(std::make_unique<Listener>(options)) {}
HttpServer::~HttpServer() = default;

std::string HttpServer::url() const { return listener_->url; }
bool HttpServer::is_on_loopback() const { return listener_->is_on_loopback; }

void HttpServer::start(HttpHandler& handler) {
  listener_->commons.handler = &handler;
  listener_->accept();
  listener_->thread = std::thread([this] { listener_->run(); });
}

void HttpServer::drain_on_signals() {
  listener_->signals.add(SIGTERM);
  listener_->signals.add(SIGINT);
  asio::post(listener_->commons.loop, [this] { listener_->await_signal(); });
}

void HttpServer::wait_until_drained() { listener_->thread.join(); }

}  // namespace suri::server
