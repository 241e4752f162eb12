#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

namespace suri::server {

using Headers = std::map<std::string, std::string, std::less<>>;

struct RequestHead {
  std::string method;
  std::string path;   // as sent, without the query
  std::string query;  // as sent
  Headers headers;    // by names in lower case; the values of a repeated one are joined by commas

  std::string_view header(std::string_view name) const {
    const auto found = headers.find(name);
    return found == headers.end() ? std::string_view() : found->second;
  }
};

class Pending;

struct HttpResponse {
  int status = 200;
  std::string body;
  std::string content_type = "application/json; charset=utf-8";
  Headers headers;
  std::shared_ptr<Pending> pending;  // then the body comes from it
};

// An answer that takes time. Destroying it cancels its work. No method throws.
class Pending {
 public:
  virtual ~Pending() = default;

  virtual bool is_stream() const = 0;
  virtual bool is_slow_to_poll() const = 0;  // then that is left to a worker
  virtual size_t held_bytes() const = 0;     // they count as a body until the end

  // `wake` may be called on any thread, when `poll` has something to do. It comes before any `poll`.
  virtual void on_news(const std::function<void()>& wake) = 0;

  // Never waits. A stream appends server-sent events. True at the end.
  virtual bool poll(std::string& events) = 0;

  // After the end of one that is no stream. It may take a while.
  virtual HttpResponse whole() = 0;
};

// Only `answer` may take long or run on several threads at once. No method throws.
class HttpHandler {
 public:
  virtual ~HttpHandler() = default;

  // Before the body is read: an answer that needs none, such as a refusal.
  virtual std::optional<HttpResponse> screen(const RequestHead& head) = 0;
  virtual HttpResponse answer(const RequestHead& head, std::string_view body) = 0;
  virtual HttpResponse refusal(const RequestHead& head, int status, const std::string& message) = 0;

  // Those that every response to this request has.
  virtual void add_headers(const RequestHead& head, Headers& headers) = 0;

  // The status is 0 if the client left first.
  virtual void note_end(const RequestHead& head, int status, double seconds) = 0;
};

}  // namespace suri::server
