#include "backends/remote/messenger.h"

#include <algorithm>
#include <climits>

#include "base/error.h"
#include "base/signals.h"

namespace suri {
namespace {

constexpr int kSignOfLifeTag = 0;

// A message waits for at most this share of the time for which it was waited for.
constexpr int kQuietPerSleep = 24;
constexpr std::chrono::microseconds kShortestSleep(50);
constexpr std::chrono::microseconds kLongestSleep(10'000);

}  // namespace

Messenger::Messenger(std::unique_ptr<Transport> transport, MessengerOptions options)
    : transport_(std::move(transport)),
      options_(std::move(options)),
      last_heard_(size(), Clock::now()),
      last_greeting_(Clock::now()),
      thread_(&Messenger::serve, this) {}

Messenger::~Messenger() {
  {
    const std::lock_guard lock(mutex_);
    is_stopping_ = true;
  }
  has_work_.notify_one();
  thread_.join();
}

void Messenger::send(int rank, int tag, Message message) {
  if (message.size() > INT_MAX)
    throw LimitError("{} MiB are too much for one message to another rank", message.size() >> 20);
  {
    const std::lock_guard lock(mutex_);
    if (failure_.empty()) outbox_.push_back({rank, tag, std::move(message)});
  }
  has_work_.notify_one();
}

MessageReader Messenger::receive(int rank, int tag) {
  std::unique_lock lock(mutex_);
  std::deque<Message>& queue = inbox_[{rank, tag}];
  has_mail_.wait(lock, [&] { return !queue.empty() || !failure_.empty(); });
  if (!failure_.empty()) throw DeviceLostError("{}", failure_);
  MessageReader reader(std::move(queue.front()));
  queue.pop_front();
  return reader;
}

void Messenger::give_up(const std::string& reason) {
  {
    const std::lock_guard lock(mutex_);
    if (failure_.empty()) failure_ = reason;
  }
  has_mail_.notify_all();
}

// Returns whether anything but signs of life came or went.
bool Messenger::exchange() {
  std::vector<Envelope> outgoing;
  {
    const std::lock_guard lock(mutex_);
    outgoing.swap(outbox_);
  }
  bool is_active = !outgoing.empty();
  for (Envelope& envelope : outgoing) transport_->start_sending(std::move(envelope));
  while (std::optional<Envelope> envelope = transport_->receive()) {
    last_heard_[envelope->rank] = Clock::now();
    if (envelope->tag == kSignOfLifeTag) continue;
    is_active = true;
    const std::lock_guard lock(mutex_);
    inbox_[{envelope->rank, envelope->tag}].push_back(std::move(envelope->message));
    has_mail_.notify_all();
  }
  return transport_->is_busy() || is_active;
}

// The launcher ends the job if a process dies, but not if a machine hangs or a cable is pulled. Rank 0
// watches the others, and they watch it. Time in which this rank itself stood still does not count.
void Messenger::watch_for_silence() {
  const Clock::time_point now = Clock::now();
  const Clock::duration since = now - last_greeting_;
  if (since < options_.patience / 8) return;
  last_greeting_ = now;
  for (int other = 0; other < size(); ++other) {
    if (other == rank() || (other != 0 && rank() != 0)) continue;
    if (since > options_.patience / 2) last_heard_[other] = now;
    if (now - last_heard_[other] > options_.patience)
      throw IoError("rank {} has not answered for {:.3g} s", other,
                    std::chrono::duration<double>(options_.patience).count());
    transport_->start_sending({other, kSignOfLifeTag});
  }
}

void Messenger::serve() {
  leave_signals_to_other_threads();
  try {
    for (Clock::time_point last_active = Clock::now();;) {
      const bool is_active = exchange();
      watch_for_silence();
      if (is_active) last_active = Clock::now();
      std::unique_lock lock(mutex_);
      if (!failure_.empty()) throw IoError("{}", failure_);
      if (is_stopping_ && !is_active && outbox_.empty()) return;
      const auto sleep = std::clamp<Clock::duration>((Clock::now() - last_active) / kQuietPerSleep,
                                                     kShortestSleep, kLongestSleep);
      has_work_.wait_for(lock, sleep, [&] { return !outbox_.empty(); });
    }
  } catch (const std::exception& error) {
    give_up(error.what());
    if (options_.on_failure) options_.on_failure(error.what());
  }
}

}  // namespace suri
