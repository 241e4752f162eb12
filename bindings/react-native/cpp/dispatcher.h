#pragma once

#include <jsi/jsi.h>

#include <atomic>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <string>

#include "SuriModule.h"

namespace suri_react_native {

namespace jsi = facebook::jsi;

// What JavaScript calls a job or a stream.
using Ticket = double;

// What a job gives: a handle or nothing. It holds no jsi value, so any thread may drop it at any time.
using Outcome = std::shared_ptr<jsi::HostObject>;

// Runs jobs on threads of its own, and carries news to the JavaScript thread. No JavaScript function is kept:
// each message looks up the global that src/tickets.ts defines. So nothing has to end before the runtime.
class Dispatcher : public std::enable_shared_from_this<Dispatcher> {
 public:
  explicit Dispatcher(std::shared_ptr<facebook::react::CallInvoker> invoker) : invoker_(std::move(invoker)) {}

  // The ticket is notified once, of the outcome or of what the job threw.
  void start(Ticket ticket, std::function<Outcome()> job);

  // From any thread. It returns at once.
  void notify(Ticket ticket, Outcome outcome = nullptr, std::exception_ptr failure = nullptr);

  // Drops the jobs that have not started, and all later news. It does not wait.
  void close() { closed_ = true; }
  bool is_closed() const { return closed_; }

 private:
  struct Job {
    Ticket ticket;
    std::function<Outcome()> run;
  };

  void work();

  const std::shared_ptr<facebook::react::CallInvoker> invoker_;
  std::atomic<bool> closed_ = false;
  std::mutex mutex_;
  std::deque<Job> jobs_;
  int workers_ = 0;
};

// A JavaScript Error, with the C API's `status` if it came from there.
jsi::Value to_error(jsi::Runtime& runtime, const std::exception_ptr& failure);

}  // namespace suri_react_native
