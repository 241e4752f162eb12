#include "server/answer.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

namespace suri::server {
namespace {

// The most that one poll writes out, so that a client far behind takes its turn with the others.
constexpr size_t kLogprobsInATurn = 2048;
constexpr int kPiecesInATurn = 256;
constexpr size_t kHeldBytesOnTheLoop = size_t{1} << 20;  // which some events repeat

template <class Item>
std::vector<Item> take_range(std::vector<Item>& items, size_t first, size_t count) {
  const auto start = std::make_move_iterator(items.begin() + static_cast<ptrdiff_t>(first));
  return {start, start + static_cast<ptrdiff_t>(count)};
}

class Answer final : public Pending {
 public:
  Answer(Work work, std::unique_ptr<Presenter> presenter, bool is_stream, Metrics& metrics)
      : work_(std::move(work)),
        presenter_(std::move(presenter)),
        held_bytes_(presenter_->held_bytes()),
        is_stream_(is_stream),
        metrics_(metrics),
        results_(work_.streams.size() * work_.results_each),
        unfinished_(results_.size()) {}

  bool is_stream() const override { return is_stream_; }
  bool is_slow_to_poll() const override {
    return is_stream_ && (work_.has_logprobs || held_bytes() > kHeldBytesOnTheLoop);
  }
  size_t held_bytes() const override { return held_bytes_; }

  void on_news(const std::function<void()>& wake) override {
    wake_ = wake;
    for (Stream& stream : work_.streams) stream.on_news(wake);
  }

  bool poll(std::string& text) override {
    Events events(text);
    try {
      if (is_stream_ && !std::exchange(has_begun_, true)) presenter_->begin(events);
      if (take_news(events)) wake_();
      if (unfinished_ > 0) return false;
      if (is_stream_) presenter_->end(results_, events);
    } catch (...) {
      failure_ = failure_of(std::current_exception());
      if (is_stream_) presenter_->fail(*failure_, events);
    }
    work_ = {};
    return true;
  }

  HttpResponse whole() override {
    try {
      if (!failure_) return {200, presenter_->whole(results_)};
    } catch (...) {
      failure_ = failure_of(std::current_exception());
    }
    return error_response(*failure_, presenter_->dialect());
  }

 private:
  // True if there may be more.
  bool take_news(Events& events) {
    for (int turn = 0; turn < kPiecesInATurn; ++turn) {
      if (!has_piece_ && !fetch_piece()) return false;
      const size_t left = piece_.logprobs.size() - sliced_;
      const size_t most =
          is_stream_ && left > 0 ? kLogprobsInATurn / (piece_.logprobs[sliced_].likeliest.size() + 1) : left;
      if (left > most || sliced_ > 0) {
        take_slice(std::min(left, most), events);
        return true;
      }
      has_piece_ = false;
      take_piece(piece_, events);
      if (is_stream_ && left > 0) return true;
    }
    return true;
  }

  bool fetch_piece() {
    for (size_t tries = 0; tries < work_.streams.size() && !has_piece_; ++tries) {
      next_stream_ = (next_stream_ + 1) % work_.streams.size();
      Stream& stream = work_.streams[next_stream_];
      has_piece_ = stream.ready() && stream.next(piece_);
    }
    if (!has_piece_) return false;
    if (piece_.error) std::rethrow_exception(piece_.error);
    piece_.index += static_cast<int>(next_stream_) * work_.results_each;
    return true;
  }

  // Some of the piece's tokens. Its text and its end come with the last ones.
  void take_slice(size_t count, Events& events) {
    Result slice{.index = piece_.index,
                 .tokens = take_range(piece_.tokens, sliced_, count),
                 .logprobs = take_range(piece_.logprobs, sliced_, count),
                 .prompt_logprobs = std::exchange(piece_.prompt_logprobs, {}),
                 .timings = piece_.timings};
    sliced_ += count;
    slice.timings.generated_tokens -= static_cast<int>(piece_.tokens.size() - sliced_);
    if (sliced_ == piece_.tokens.size()) {
      piece_.tokens.clear();
      piece_.logprobs.clear();
      slice.take(piece_);
      sliced_ = 0;
      has_piece_ = false;
    }
    take_piece(slice, events);
  }

  void take_piece(Result& piece, Events& events) {
    Result& result = results_[piece.index];
    const bool is_first_output =
        result.timings.generated_tokens == 0 && (piece.finish || !piece.tokens.empty());
    if (is_first_output && piece.index % work_.results_per_prompt == 0)
      metrics_.note_first_output(piece.timings);
    metrics_.note_progress(result.timings, piece.timings);
    unfinished_ -= piece.finish.has_value();
    if (is_stream_) {
      presenter_->add(piece, events);
      piece.logprobs.clear();
      piece.prompt_logprobs.clear();
    }
    held_logprobs_ += count_logprobs(piece.logprobs);
    if (held_logprobs_ > kMaxLogprobs)
      throw Failure{
          400,
          fmt::format("logprobs: the reply has more than {} of them; ask for fewer, or for a stream",
                      kMaxLogprobs),
          "logprobs"};
    result.take(piece);
  }

  Work work_;
  std::unique_ptr<Presenter> presenter_;
  size_t held_bytes_;
  bool is_stream_;
  Metrics& metrics_;
  std::vector<Result> results_;
  size_t unfinished_;
  size_t held_logprobs_ = 0;
  std::function<void()> wake_;
  size_t next_stream_ = 0;
  Result piece_;
  bool has_piece_ = false;
  size_t sliced_ = 0;  // of its tokens
  bool has_begun_ = false;
  std::optional<Failure> failure_;
};

}  // namespace

// Each in one piece, so that a lack of memory never leaves half an event before the error's.
void Events::send(const Json& data) { text_ += fmt::format("data: {}\n\n", dump(data)); }

void Events::send_named(const Json& data) {
  send_named(data["type"].get_ref<const std::string&>(), dump(data));
}

void Events::send_named(std::string_view name, std::string_view data) {
  text_ += fmt::format("event: {}\ndata: {}\n\n", name, data);
}

void Presenter::fail(const Failure& failure, Events& events) {
  const Json error = error_object(failure, dialect());
  dialect() == Dialect::kAnthropic ? events.send_named(error) : events.send(error);
}

HttpResponse answer_with(Work work, std::unique_ptr<Presenter> presenter, bool is_stream, Metrics& metrics) {
  return {.pending = std::make_shared<Answer>(std::move(work), std::move(presenter), is_stream, metrics)};
}

}  // namespace suri::server
