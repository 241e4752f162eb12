// The ways from JavaScript's thread to others, and back.
#pragma once

#include <exception>
#include <functional>
#include <mutex>
#include <utility>

#include "values.h"

namespace addon {

// Runs on JavaScript's thread, and gives a promise its value.
using Answer = std::function<napi_value(napi_env)>;

// Runs `work` on libuv's pool. What it captured is dropped there too, since a last release can be slow.
inline napi_value in_background(napi_env env, std::function<Answer()> work) {
  struct Job {
    std::function<Answer()> work;
    Answer answer;
    std::exception_ptr error;
    napi_deferred deferred = nullptr;
    napi_async_work handle = nullptr;
  };
  const auto execute = [](napi_env, void* data) {
    Job& job = *static_cast<Job*>(data);
    try {
      job.answer = job.work();
    } catch (const std::exception&) {
      job.error = std::current_exception();
    }
    job.work = nullptr;
  };
  // These calls fail, harmlessly, in a worker that is being terminated.
  const auto complete = [](napi_env env, napi_status, void* data) {
    const std::unique_ptr<Job> job(static_cast<Job*>(data));
    try {
      if (job->error) std::rethrow_exception(job->error);
      napi_resolve_deferred(env, job->deferred, job->answer ? job->answer(env) : undefined(env));
    } catch (const std::exception&) {
      napi_reject_deferred(env, job->deferred, current_error(env));
    }
    napi_delete_async_work(env, job->handle);
  };
  auto job = std::make_unique<Job>();
  job->work = std::move(work);
  napi_value promise = nullptr;
  check(napi_create_promise(env, &job->deferred, &promise));
  check(napi_create_async_work(env, nullptr, to_js(env, "suri"), execute, complete, job.get(), &job->handle));
  check(napi_queue_async_work(env, job->handle));
  job.release();  // NOLINT(bugprone-unused-return-value): `complete` owns it now
  return promise;
}

// Calls a JavaScript function with a number and a text, from any thread, until it is closed or its
// environment ends.
class Channel {
 public:
  static std::shared_ptr<Channel> open(Value callback, bool keeps_alive) {
    auto channel = std::make_shared<Channel>();
    auto owner = std::make_unique<std::shared_ptr<Channel>>(channel);
    check(napi_create_threadsafe_function(callback.env, callback.raw, nullptr, to_js(callback.env, "suri"), 0,
                                          1, owner.get(), finalize, channel.get(), deliver,
                                          &channel->function_));
    owner.release();  // NOLINT(bugprone-unused-return-value): `finalize` owns it now
    if (!keeps_alive) check(napi_unref_threadsafe_function(callback.env, channel->function_));
    return channel;
  }

  // False if nobody listens any more.
  bool send(double number, const char* text = "") noexcept {
    const std::lock_guard lock(mutex_);
    if (function_ == nullptr) return false;
    Message* message = nullptr;
    try {
      message = new Message{number, text};
    } catch (const std::bad_alloc&) {
      return true;
    }
    if (napi_call_threadsafe_function(function_, message, napi_tsfn_nonblocking) == napi_ok) return true;
    delete message;
    function_ = nullptr;
    return false;
  }

  // What was sent before still arrives.
  void close() {
    const std::lock_guard lock(mutex_);
    if (function_ != nullptr) napi_release_threadsafe_function(function_, napi_tsfn_release);
    function_ = nullptr;
  }

 private:
  struct Message {
    double number;
    std::string text;
  };

  static void deliver(napi_env env, napi_value callback, void* context, void* data) {
    const std::unique_ptr<Message> message(static_cast<Message*>(data));
    if (env == nullptr) return;
    try {
      const std::array arguments = {to_js(env, message->number), to_js(env, message->text)};
      check(napi_call_function(env, undefined(env), callback, arguments.size(), arguments.data(), nullptr));
    } catch (const Failure&) {
      // The callbacks never throw, so a worker is being terminated. This cancels its load.
      static_cast<Channel*>(context)->close();
    }
  }

  static void finalize(napi_env, void* data, void*) {
    const std::unique_ptr<std::shared_ptr<Channel>> owner(static_cast<std::shared_ptr<Channel>*>(data));
    const std::lock_guard lock((*owner)->mutex_);
    (*owner)->function_ = nullptr;
  }

  std::mutex mutex_;
  napi_threadsafe_function function_ = nullptr;
};

}  // namespace addon
