#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

namespace suri {

inline constexpr int kMaxThreads = 1024;

// Runs loops on the calling thread and on its workers, one loop at a time, without allocating.
//
// Each thread starts on its own run of consecutive tasks, so that it reads memory in one stream, and then
// takes what is left of the others'. A loop ends when its tasks are done, not when every thread has shown
// up, so a worker that the system has put aside holds up nobody.
class ThreadPool {
 public:
  explicit ThreadPool(int threads);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  int size() const { return static_cast<int>(shares_.size()); }

  // Calls `body(task, thread)` for each task below `tasks`. Rethrows the first exception.
  template <class Body>
  void for_each(int tasks, const Body& body) {
    if (tasks <= 1 || workers_.empty()) {
      for (int task = 0; task < tasks; ++task) body(task, 0);
      return;
    }
    run(tasks, &body,
        [](const void* erased, int task, int thread) { (*static_cast<const Body*>(erased))(task, thread); });
  }

 private:
  using Call = void (*)(const void* body, int task, int thread);

  // The end of a run in the high half and its next task in the low half: one addition claims a task and
  // tells whether the claim is good.
  struct alignas(128) Share {
    std::atomic<uint64_t> ticket = 0;
  };

  // Lets threads wait for a condition on atomics: they spin briefly, then sleep.
  class Signal {
   public:
    template <class Condition>
    void wait(Condition ready);
    void notify();

   private:
    std::atomic<int> sleepers_ = 0;
    std::mutex mutex_;
    std::condition_variable changed_;
  };

  void run(int tasks, const void* body, Call call);
  void take_tasks(int thread);
  void serve(int thread);
  void stop();

  std::vector<Share> shares_;
  std::vector<std::thread> workers_;
  const void* body_ = nullptr;
  Call call_ = nullptr;
  std::atomic<uint64_t> loops_ = 0;
  std::atomic<int> unfinished_ = 0;
  std::atomic<bool> stopping_ = false;
  std::atomic<bool> failed_ = false;
  std::exception_ptr failure_;
  Signal started_;
  Signal finished_;
};

}  // namespace suri
