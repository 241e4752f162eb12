#pragma once

#include <atomic>

#include "server/guard.h"

namespace suri::server {

class Service;

struct RouterOptions {
  GuardOptions guard;
  std::string prefix;  // of every path, without a slash at its end
  bool shows_page = true;
  bool logs_bodies = false;
};

// Takes each request past the guard to its route, and turns what that throws into an error object.
class Router final : public HttpHandler {
 public:
  Router(RouterOptions options, bool is_on_loopback);

  // Until then, it answers that the model is loading.
  void open(Service& service) { service_ = &service; }

  std::optional<HttpResponse> screen(const RequestHead& head) override;
  HttpResponse answer(const RequestHead& head, std::string_view body) override;
  HttpResponse refusal(const RequestHead& head, int status, const std::string& message) override;
  void add_headers(const RequestHead& head, Headers& headers) override;
  void note_end(const RequestHead& head, int status, double seconds) override;

 private:
  std::string_view own_path(const RequestHead& head) const;
  std::optional<HttpResponse> answer_in_public(const RequestHead& head) const;
  HttpResponse run_route(const RequestHead& head, std::string_view body);

  RouterOptions options_;
  Guard guard_;
  std::atomic<Service*> service_ = nullptr;
};

}  // namespace suri::server
