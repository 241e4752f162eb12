#pragma once

#include <span>

#include "engine/stream.h"
#include "server/failure.h"
#include "server/metrics.h"

namespace suri::server {

// Appends server-sent events to a text.
class Events {
 public:
  explicit Events(std::string& text) : text_(text) {}

  void send(const Json& data);
  void send_named(const Json& data);  // by its "type"
  void send_named(std::string_view name, std::string_view data);
  void send_done() { text_ += "data: [DONE]\n\n"; }

 private:
  std::string& text_;
};

// How one protocol shows results: whole, or as a stream. A result's index counts through all the prompts.
class Presenter {
 public:
  virtual ~Presenter() = default;

  virtual Dialect dialect() const { return Dialect::kOpenAi; }
  virtual size_t held_bytes() const { return 0; }  // of the request, beyond what its prompts take
  virtual std::string whole(std::span<const Result> results) = 0;

  virtual void begin(Events& /*events*/) {}
  virtual void add(const Result& /*piece*/, Events& /*events*/) {}
  virtual void end(std::span<const Result> /*results*/, Events& /*events*/) {
  }  // without their log-probabilities
  virtual void fail(const Failure& failure, Events& events);
};

// Of chosen and likeliest tokens, in a response that is held whole.
inline constexpr size_t kMaxLogprobs = size_t{1} << 20;

// What the engine is doing for one HTTP request.
struct Work {
  std::vector<Stream> streams;
  int results_each = 1;
  int results_per_prompt = 1;
  bool has_logprobs = false;
  std::shared_ptr<const int> slot;
  std::shared_ptr<void> pixels;  // their share of the server's budget
};

HttpResponse answer_with(Work work, std::unique_ptr<Presenter> presenter, bool is_stream, Metrics& metrics);

}  // namespace suri::server
