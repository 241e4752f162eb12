#include "base/thread_pool.h"

#include <chrono>
#include <system_error>
#include <utility>

#include "base/range.h"
#include "base/signals.h"

namespace suri {
namespace {

// Long enough to bridge the gap between two decode steps, in which the caller samples.
constexpr std::chrono::microseconds kSpinTime(300);

void relax_processor() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

size_t checked_thread_count(int threads) {
  check_range("the thread count", threads, 1, kMaxThreads);
  return threads;
}

}  // namespace

template <class Condition>
void ThreadPool::Signal::wait(Condition ready) {
  const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
  do {
    for (int spin = 0; spin < 256; ++spin) {
      if (ready()) return;
      relax_processor();
    }
    std::this_thread::yield();  // the thread that we wait for may need this core
  } while (std::chrono::steady_clock::now() < deadline);

  std::unique_lock lock(mutex_);
  ++sleepers_;
  changed_.wait(lock, ready);
  --sleepers_;
}

void ThreadPool::Signal::notify() {
  if (sleepers_ == 0) return;
  { const std::lock_guard lock(mutex_); }
  changed_.notify_all();
}

ThreadPool::ThreadPool(int threads) : shares_(checked_thread_count(threads)) {
  try {
    workers_.reserve(threads - 1);
    for (int thread = 1; thread < threads; ++thread) workers_.emplace_back(&ThreadPool::serve, this, thread);
  } catch (const std::exception& error) {
    stop();
    throw LimitError("cannot start {} threads: {}", threads, error.what());
  }
}

ThreadPool::~ThreadPool() { stop(); }

void ThreadPool::stop() {
  stopping_ = true;
  started_.notify();
  for (std::thread& worker : workers_) worker.join();
}

void ThreadPool::run(int tasks, const void* body, Call call) {
  body_ = body;
  call_ = call;
  unfinished_ = tasks;
  const uint64_t threads = shares_.size();
  const auto boundary = [&](uint64_t thread) { return (tasks * thread + threads - 1) / threads; };
  for (uint64_t thread = 0; thread < threads; ++thread) {
    shares_[thread].ticket.store(boundary(thread + 1) << 32 | boundary(thread), std::memory_order_release);
  }
  ++loops_;
  started_.notify();
  take_tasks(0);
  finished_.wait([&] { return unfinished_ == 0; });
  if (failed_) {
    failed_ = false;
    std::rethrow_exception(std::exchange(failure_, nullptr));
  }
}

void ThreadPool::take_tasks(int thread) {
  const auto is_open = [](uint64_t ticket) { return (ticket & 0xFFFFFFFF) < ticket >> 32; };
  int done = 0;
  for (int turn = 0; turn < size(); ++turn) {
    std::atomic<uint64_t>& share = shares_[(thread + turn) % size()].ticket;
    while (is_open(share.load(std::memory_order_relaxed))) {
      const uint64_t ticket = share.fetch_add(1, std::memory_order_acquire);
      if (!is_open(ticket)) break;
      try {
        if (!failed_.load(std::memory_order_relaxed))
          call_(body_, static_cast<int>(ticket & 0xFFFFFFFF), thread);
      } catch (...) {
        if (!failed_.exchange(true)) failure_ = std::current_exception();
      }
      ++done;
    }
  }
  if (done > 0 && unfinished_.fetch_sub(done) == done) finished_.notify();
}

void ThreadPool::serve(int thread) {
  leave_signals_to_other_threads();
  uint64_t seen = 0;
  while (true) {
    started_.wait([&] { return loops_ != seen || stopping_; });
    if (stopping_) return;
    seen = loops_;
    take_tasks(thread);
  }
}

}  // namespace suri
