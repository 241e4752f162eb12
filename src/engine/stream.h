#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>

#include "engine/request.h"

namespace suri {

// Raised when any request of a scheduler is cancelled, so that it need not search its queue at each step.
using CancelFlag = std::shared_ptr<std::atomic<bool>>;

// Of chosen and likeliest tokens, in all the results of a request: 128 MiB.
inline constexpr size_t kMaxUnreadLogprobs = size_t{1} << 24;

// Carries a request's results from the scheduler to its caller. The scheduler never waits for the reader:
// what is not yet read piles up in one piece for each result.
class Channel {
 public:
  explicit Channel(int results, std::shared_ptr<std::atomic<size_t>> unread_logprobs = {});

  // False if there is no room for the piece. The result has then ended with that error.
  bool publish(Result& piece);
  void cancel();
  bool cancelled() const { return cancelled_; }
  void report_cancelling(CancelFlag flag);

 private:
  friend class Stream;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Result> unread_;
  std::vector<bool> is_unread_;
  std::vector<int> order_;  // of the results with something unread, from `next_` on
  size_t next_ = 0;
  std::vector<size_t> logprobs_;  // unread, of each result
  std::shared_ptr<std::atomic<size_t>> all_logprobs_;
  int unfinished_;
  std::atomic<bool> cancelled_ = false;
  CancelFlag flag_;
  std::mutex news_mutex_;  // apart, so that the callback may wait for a lock that a reader holds
  std::function<void()> on_news_;
};

// The caller's end of a request. Any thread may call it. Destroying it cancels the request.
class Stream {
 public:
  explicit Stream(std::shared_ptr<Channel> channel) : channel_(std::move(channel)) {}
  Stream(Stream&&) noexcept = default;
  Stream& operator=(Stream&& other) noexcept {
    channel_.swap(other.channel_);
    return *this;
  }
  ~Stream() {
    if (channel_) on_news(nullptr);
    cancel();
  }

  // For an event loop: called on the scheduler's thread when a result gets a piece while it has none unread.
  // It must return at once, and neither throw nor use the stream. The piece may have been read already.
  void on_news(std::function<void()> callback);

  // Waits for the next piece of any result. False once all have finished and been read.
  bool next(Result& piece);

  // Whether `next` would return at once, waiting at most this long for that.
  bool ready(std::chrono::milliseconds patience = {});

  // Reads to the end and joins the pieces. Rethrows the error of a result that failed.
  std::vector<Result> collect();

  // The unfinished results end as kCancelled, at the latest after the step that is running.
  void cancel() {
    if (channel_) channel_->cancel();
  }

 private:
  std::shared_ptr<Channel> channel_;
};

}  // namespace suri
