#pragma once

#include <ReactCommon/TurboModule.h>

#include <chrono>
#include <condition_variable>
#include <map>
#include <mutex>
#include <stdexcept>

// The JavaScript thread's queue. As in React Native, what is left in it after its runtime never runs.
class EventLoop : public facebook::react::CallInvoker {
 public:
  using Task = facebook::react::CallFunc;
  using Clock = std::chrono::steady_clock;

  void invokeAsync(Task&& task) noexcept override { schedule(Clock::now(), std::move(task)); }
  void invokeSync(Task&&) override { throw std::logic_error("no thread may wait for JavaScript"); }

  void schedule(Clock::time_point time, Task task) {
    const std::scoped_lock lock(mutex_);
    if (is_closed_) return;
    tasks_.emplace(time, std::move(task));
    changed_.notify_one();
  }

  Task take() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return !tasks_.empty(); });
    while (Clock::now() < tasks_.begin()->first) changed_.wait_until(lock, tasks_.begin()->first);
    return std::move(tasks_.extract(tasks_.begin()).mapped());
  }

  void close() {
    std::multimap<Clock::time_point, Task> dropped;
    const std::scoped_lock lock(mutex_);
    is_closed_ = true;
    dropped.swap(tasks_);
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::multimap<Clock::time_point, Task> tasks_;
  bool is_closed_ = false;
};
