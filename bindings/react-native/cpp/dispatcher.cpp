#include "dispatcher.h"

#include <thread>

#include "handles.h"

namespace suri_react_native {
namespace {

// Jobs are short, but for loading. The engine does the computing on its own threads.
constexpr int kMostWorkers = 4;

}  // namespace

void Dispatcher::start(Ticket ticket, std::function<Outcome()> job) {
  const std::scoped_lock lock(mutex_);
  if (workers_ < kMostWorkers) {
    // Detached, so that a reload never waits for a load.
    std::thread([self = shared_from_this()] { self->work(); }).detach();
    ++workers_;
  }
  jobs_.push_back({ticket, std::move(job)});
}

void Dispatcher::work() {
  while (true) {
    Job job;
    {
      const std::scoped_lock lock(mutex_);
      if (jobs_.empty()) {
        --workers_;
        return;
      }
      job = std::move(jobs_.front());
      jobs_.pop_front();
    }
    if (closed_) continue;
    Outcome outcome;
    std::exception_ptr failure;
    try {
      outcome = job.run();
    } catch (const std::exception&) {
      failure = std::current_exception();
    }
    job.run = nullptr;  // what it held is free before JavaScript hears of it
    notify(job.ticket, std::move(outcome), std::move(failure));
  }
}

void Dispatcher::notify(Ticket ticket, Outcome outcome, std::exception_ptr failure) {
  if (closed_) return;
  invoker_->invokeAsync(
      [ticket, outcome = std::move(outcome), failure = std::move(failure)](jsi::Runtime& runtime) {
        runtime.global()
            .getPropertyAsFunction(runtime, "__suriNotify")
            .call(runtime, ticket, failure ? to_error(runtime, failure) : jsi::Value(),
                  outcome ? jsi::Value(jsi::Object::createFromHostObject(runtime, outcome)) : jsi::Value());
      });
}

jsi::Value to_error(jsi::Runtime& runtime, const std::exception_ptr& failure) {
  try {
    std::rethrow_exception(failure);
  } catch (const std::exception& caught) {
    jsi::Object error = runtime.global()
                            .getPropertyAsFunction(runtime, "Error")
                            .callAsConstructor(runtime, jsi::String::createFromUtf8(runtime, caught.what()))
                            .asObject(runtime);
    if (const auto* refusal = dynamic_cast<const Failure*>(&caught)) {
      error.setProperty(runtime, "status", static_cast<int>(refusal->status));
    }
    return error;
  }
}

}  // namespace suri_react_native
