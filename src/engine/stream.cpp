#include "engine/stream.h"

#include <iterator>
#include <utility>

#include "base/error.h"

namespace suri {
namespace {

// Both keep their memory, so that a steady stream allocates nothing.
template <class List>
void move_onto(List& list, List& more) {
  list.insert(list.end(), std::make_move_iterator(more.begin()), std::make_move_iterator(more.end()));
  more.clear();
}

}  // namespace

void Result::take(Result& piece) {
  index = piece.index;
  ReplyParts::take(piece);
  move_onto(tokens, piece.tokens);
  move_onto(logprobs, piece.logprobs);
  move_onto(prompt_logprobs, piece.prompt_logprobs);
  move_onto(embedding, piece.embedding);
  move_onto(stop_string, piece.stop_string);
  finish = std::exchange(piece.finish, std::nullopt);
  error = std::exchange(piece.error, nullptr);
  timings = piece.timings;
}

Channel::Channel(int results, std::shared_ptr<std::atomic<size_t>> unread_logprobs)
    : unread_(results),
      is_unread_(results),
      logprobs_(results),
      all_logprobs_(unread_logprobs ? std::move(unread_logprobs) : std::make_shared<std::atomic<size_t>>()),
      unfinished_(results) {
  order_.reserve(results);
}

bool Channel::publish(Result& piece) {
  bool is_news = false;
  bool is_taken = true;
  {
    const std::lock_guard lock(mutex_);
    Result& unread = unread_[piece.index];
    try {
      const size_t added = count_logprobs(piece.logprobs);
      logprobs_[piece.index] += added;
      if (added > 0 && (*all_logprobs_ += added) > kMaxUnreadLogprobs)
        throw LimitError("logprobs: more than the limit of {} wait to be read", kMaxUnreadLogprobs);
      unread.take(piece);
    } catch (...) {
      *all_logprobs_ -= std::exchange(logprobs_[piece.index], 0);
      unread = {.index = piece.index, .timings = piece.timings};
      unread.finish = Finish::kError;
      unread.error = std::current_exception();
      is_taken = false;
    }
    if (!is_unread_[piece.index]) {
      if (order_.size() == order_.capacity())
        order_.erase(order_.begin(), order_.begin() + static_cast<ptrdiff_t>(std::exchange(next_, 0)));
      order_.push_back(piece.index);
      is_unread_[piece.index] = true;
      is_news = true;
    }
    unfinished_ -= unread.finish.has_value();
  }
  changed_.notify_all();
  const std::lock_guard lock(news_mutex_);
  if (is_news && on_news_) on_news_();
  return is_taken;
}

void Channel::cancel() {
  const std::lock_guard lock(mutex_);
  if (!cancelled_.exchange(true) && flag_ && unfinished_ > 0) *flag_ = true;
}

void Channel::report_cancelling(CancelFlag flag) {
  const std::lock_guard lock(mutex_);
  flag_ = std::move(flag);
  if (cancelled_) *flag_ = true;
}

void Stream::on_news(std::function<void()> callback) {
  const std::lock_guard lock(channel_->news_mutex_);
  channel_->on_news_.swap(callback);
}

bool Stream::ready(std::chrono::milliseconds patience) {
  Channel& channel = *channel_;
  std::unique_lock lock(channel.mutex_);
  const auto has_news = [&] { return channel.next_ < channel.order_.size() || channel.unfinished_ == 0; };
  return patience.count() == 0 ? has_news() : channel.changed_.wait_for(lock, patience, has_news);
}

bool Stream::next(Result& piece) {
  Channel& channel = *channel_;
  std::unique_lock lock(channel.mutex_);
  channel.changed_.wait(lock,
                        [&] { return channel.next_ < channel.order_.size() || channel.unfinished_ == 0; });
  if (channel.next_ == channel.order_.size()) return false;
  const int index = channel.order_[channel.next_++];
  channel.is_unread_[index] = false;
  piece.text.clear();
  piece.reasoning.clear();
  piece.calls.clear();
  piece.tokens.clear();
  piece.logprobs.clear();
  piece.prompt_logprobs.clear();
  piece.embedding.clear();
  piece.stop_string.clear();
  piece.finish.reset();
  piece.error = nullptr;
  std::swap(piece, channel.unread_[index]);  // which, unlike a copy, cannot fail and lose it
  *channel.all_logprobs_ -= std::exchange(channel.logprobs_[index], 0);
  return true;
}

std::vector<Result> Stream::collect() {
  std::vector<Result> results(channel_->unread_.size());
  for (Result piece; next(piece);) results[piece.index].take(piece);
  for (const Result& result : results) {
    if (result.error) std::rethrow_exception(result.error);
  }
  return results;
}

}  // namespace suri
