#include "server/http/connection.h"

#include <fmt/format.h>

#include <boost/asio/post.hpp>
#include <thread>

#include "base/log.h"

namespace suri::server {
namespace {

constexpr std::chrono::seconds kLingerTime{10};

// A comment in a silent stream, which keeps proxies from giving up during a long prompt.
constexpr std::chrono::seconds kHeartbeatTime{30};

constexpr const char* kTooManyBodies = "body: the server holds too many large requests; try again soon";

using ErrorCode = boost::system::error_code;

template <class Handler>
bool try_to_post(asio::io_context& loop, const Handler& handler) {
  try {
    asio::post(loop, Handler(handler));
    return true;
  } catch (const std::bad_alloc&) {
    return false;
  }
}

}  // namespace

Connection::Connection(Commons& commons, Socket socket)
    : commons_(commons), socket_(std::move(socket)), timer_(commons.loop), since_(Clock::now()) {}

// A handler for the loop. What goes wrong in it, such as a lack of memory, ends this connection alone.
template <class Action>
auto Connection::guarded(Action action) {
  return [self = shared_from_this(), action = std::move(action)](ErrorCode error = {}) mutable {
    if (error == asio::error::operation_aborted) return;
    try {
      error ? self->close() : action();
    } catch (const std::exception& failure) {
      self->close();
      log(LogLevel::kWarning, fmt::format("a connection is dropped: {}", failure.what()));
    }
  };
}

// The request keeps its place until the work is done, even if the client has left.
template <class Work, class Then>
void Connection::run_on_worker(Work work, Then then) {
  const auto result = std::make_shared<std::optional<decltype(work())>>();
  const auto conclude = guarded([this, then, result] {
    is_working_ = false;
    if (!pending_) count_as_body(0);
    if (phase_ == Phase::kClosed) return release();
    if (!*result) throw std::bad_alloc();
    then(std::move(**result));
  });
  asio::post(commons_.workers, [this, work = std::move(work), result, conclude]() mutable {
    try {
      if (!has_left_) *result = work();
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): there was none even for a refusal
    }
    // Only the loop can end the request, so it must hear of this.
    while (!try_to_post(commons_.loop, conclude)) std::this_thread::sleep_for(kTimeForMemory);
  });
  is_working_ = true;
}

void Connection::start() {
  ErrorCode error;
  socket_.non_blocking(true, error);
  guarded([this] {
    allow(commons_.options.timeout);
    watch();
  })(error);
}

void Connection::catch_up() {
  if (*is_woken_) guarded([this] { pump(); })();
}

void Connection::allow(Clock::duration time) {
  timer_.expires_after(time);
  timer_.async_wait(guarded([this] {
    if (timer_.expiry() <= Clock::now()) time_out();  // or it was set again meanwhile
  }));
}

void Connection::time_out() {
  if (phase_ == Phase::kReading)
    return refuse(400, fmt::format("{}: not all of it came in time",
                                   reader_->head().method.empty() ? "headers" : "body"));
  if (phase_ != Phase::kAnswering || is_blocked_) return close();
  if (!pending_ || !pending_->is_stream()) return;
  append_chunk(":\n\n");
  flush();
}

// No buffer waits with it, so an idle connection takes next to no memory.
void Connection::watch() {
  const bool has_enough = phase_ == Phase::kAnswering && input_.size() > kMaxHeaderBytes;
  if (phase_ == Phase::kClosed || has_enough || std::exchange(is_watching_, true)) return;
  socket_.async_wait(Socket::wait_read, guarded([this] { receive(); }));
}

void Connection::receive() {
  is_watching_ = false;
  char bytes[64 << 10];
  ErrorCode error;
  const size_t count = socket_.read_some(asio::buffer(bytes), error);
  if (error && error != asio::error::would_block) return close();
  if (phase_ != Phase::kLingering) input_.append(bytes, count);
  parse();
}

void Connection::parse() {
  if (phase_ == Phase::kIdle) input_.erase(0, input_.find_first_not_of("\r\n"));
  if (phase_ == Phase::kIdle && !input_.empty()) {
    phase_ = Phase::kReading;
    since_ = Clock::now();
    reader_.emplace(commons_.options.most_body_bytes);
    allow(std::min(kHeaderTime, commons_.options.timeout));
  }
  try {
    while (phase_ == Phase::kReading) {
      const RequestReader::Progress progress = reader_->read(input_);
      if (!count_as_body(reader_->body().size())) throw RequestReader::Fault{429, kTooManyBodies};
      if (progress == RequestReader::Progress::kNeedsMore ||
          (progress == RequestReader::Progress::kHead && !admit_head()))
        break;
      if (progress == RequestReader::Progress::kWhole) dispatch();
    }
  } catch (const RequestReader::Fault& fault) {
    refuse(fault.status, fault.message);
  }
  watch();
}

// False if the server has no room for that many bytes beside those of its other requests. There is always
// room for as many as headers may have.
bool Connection::count_as_body(size_t bytes) {
  commons_.body_bytes += bytes - std::exchange(body_bytes_, bytes);
  return bytes <= kMaxHeaderBytes || bytes == commons_.body_bytes ||
         commons_.body_bytes <= kLargestBodiesAtOnce * commons_.options.most_body_bytes;
}

bool Connection::admit_head() {
  if (std::optional<HttpResponse> response = commons_.handler->screen(reader_->head())) {
    respond(std::move(*response));
    return false;
  }
  allow(commons_.options.timeout);
  if (reader_->head().headers.contains("expect") && reader_->takes_chunks() && !reader_->is_whole()) {
    output_ += "HTTP/1.1 100 Continue\r\n\r\n";
    flush();
  }
  return true;
}

void Connection::dispatch() {
  if (commons_.requests >= commons_.options.most_requests) {
    return refuse(429, fmt::format("the queue is full with {} requests (--max-queue); try again soon",
                                   commons_.requests));
  }
  phase_ = Phase::kAnswering;
  has_place_ = true;
  ++commons_.requests;
  run_on_worker(
      [this, body = std::move(reader_->body())] { return commons_.handler->answer(reader_->head(), body); },
      [this](HttpResponse response) { respond(std::move(response)); });
}

void Connection::refuse(int status, const std::string& message) {
  respond(commons_.handler->refusal(reader_->head(), status, message));
}

void Connection::respond(HttpResponse response) {
  phase_ = Phase::kAnswering;
  if (response.pending && !count_as_body(response.pending->held_bytes())) return refuse(429, kTooManyBodies);
  pending_ = std::move(response.pending);
  if (!pending_) {
    write_head(response, false);
    if (reader_->head().method != "HEAD") output_ += response.body;
    has_ended_ = true;
    return flush();
  }
  pending_->on_news([is_woken = is_woken_, weak = weak_from_this(), &loop = commons_.loop] {
    if (is_woken->exchange(true)) return;
    const auto wake = [weak] {
      if (const auto self = weak.lock()) self->guarded([&] { self->pump(); })();
    };
    if (!try_to_post(loop, wake)) loop.stop();
  });
  if (pending_->is_stream()) write_head(response, true);
  pump();
}

void Connection::write_head(HttpResponse& response, bool is_stream) {
  status_ = response.status;
  keeps_alive_ = reader_->keeps_alive() && !commons_.is_draining && (!is_stream || reader_->takes_chunks());
  Headers& headers = response.headers;
  commons_.handler->add_headers(reader_->head(), headers);
  headers["Connection"] = keeps_alive_ ? "keep-alive" : "close";
  if (is_stream) {
    headers.insert({{"Content-Type", "text/event-stream; charset=utf-8"}, {"X-Accel-Buffering", "no"}});
    if (reader_->takes_chunks()) headers["Transfer-Encoding"] = "chunked";
  } else if (status_ != 204) {
    headers.insert(
        {{"Content-Type", response.content_type}, {"Content-Length", std::to_string(response.body.size())}});
  }
  output_ += fmt::format("HTTP/1.1 {} {}\r\n", status_, reason_phrase(status_));
  for (const auto& [name, value] : headers) output_ += fmt::format("{}: {}\r\n", name, value);
  output_ += "\r\n";
}

// While the client does not read, nothing is asked for, and the engine keeps the results in their short form.
void Connection::pump() {
  if (!pending_ || is_blocked_ || is_working_) return;
  *is_woken_ = false;
  const auto poll = [pending = pending_] {
    std::pair<std::string, bool> news;
    news.second = pending->poll(news.first);
    return news;
  };
  if (pending_->is_slow_to_poll()) {
    return run_on_worker(poll, [this](const auto& news) {
      send_events(news.first, news.second);
      if (*is_woken_) pump();
    });
  }
  const auto [events, is_done] = poll();
  if (pending_->is_stream()) return send_events(events, is_done);
  if (is_done) {
    run_on_worker([pending = std::move(pending_)] { return pending->whole(); },
                  [this](HttpResponse whole) { respond(std::move(whole)); });
  }
}

void Connection::send_events(const std::string& events, bool is_done) {
  if (!events.empty()) append_chunk(events);
  if (is_done) {
    append_chunk({});
    has_ended_ = true;
    pending_.reset();
  }
  flush();
}

void Connection::append_chunk(std::string_view bytes) {
  output_ +=
      reader_->takes_chunks() ? fmt::format("{:x}\r\n{}\r\n", bytes.size(), bytes) : std::string(bytes);
}

void Connection::flush() {
  if (is_blocked_) return;
  ErrorCode error;
  while (sent_ < output_.size() && !error) sent_ += socket_.write_some(asio::buffer(output_) + sent_, error);
  if (error == asio::error::would_block) {
    is_blocked_ = true;
    allow(commons_.options.timeout);
    return socket_.async_wait(Socket::wait_write, guarded([this] {
                                is_blocked_ = false;
                                flush();
                                pump();
                              }));
  }
  if (error) return close();
  if (pending_ && sent_ > 0) allow(kHeartbeatTime);
  output_.clear();
  sent_ = 0;
  if (has_ended_) finish();
}

void Connection::release() {
  pending_.reset();
  if (is_working_) return;
  commons_.requests -= std::exchange(has_place_, false);
  count_as_body(0);
  if (reader_ && !reader_->head().method.empty()) {
    try {
      commons_.handler->note_end(reader_->head(), has_ended_ && output_.empty() ? status_ : 0,
                                 std::chrono::duration<double>(Clock::now() - since_).count());
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): only a line of the log is lost
    }
  }
  reader_.reset();
}

void Connection::finish() {
  const bool is_all_read = reader_->is_whole() && input_.empty();
  release();
  has_ended_ = false;
  since_ = Clock::now();
  output_.shrink_to_fit();
  input_.shrink_to_fit();
  if (keeps_alive_ && !commons_.is_draining) {
    phase_ = Phase::kIdle;
    allow(commons_.options.timeout);
    return asio::post(commons_.loop, guarded([this] { parse(); }));
  }
  if (is_all_read) return close();
  phase_ = Phase::kLingering;
  ErrorCode error;
  socket_.shutdown(Socket::shutdown_send, error);
  allow(kLingerTime);
  watch();
}

void Connection::close() {
  if (std::exchange(phase_, Phase::kClosed) == Phase::kClosed) return;
  has_left_ = true;
  ErrorCode error;
  socket_.close(error);
  timer_.cancel();
  const std::shared_ptr<Connection> self = shared_from_this();
  commons_.connections.erase(self);
  if (commons_.is_draining && commons_.connections.empty()) commons_.stop();
  release();
}

}  // namespace suri::server
