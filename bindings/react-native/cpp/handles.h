// The C API's handles, as C++ and JavaScript hold them.
#pragma once

#include <jsi/jsi.h>
#include <suri/suri.h>

#include <atomic>
#include <memory>
#include <span>
#include <stdexcept>

#include "dispatcher.h"

namespace suri_react_native {

struct Failure : std::runtime_error {
  Failure(suri_status code, const char* message) : std::runtime_error(message), status(code) {}
  suri_status status;
};

inline void check(suri_status status) {
  if (status != SURI_OK) throw Failure(status, suri_last_error());
}

// Calls a function whose last parameter receives a new handle.
template <class T, class Function, class... Arguments>
std::shared_ptr<T> make(Function function, Arguments... arguments) {
  T* made = nullptr;
  check(function(arguments..., &made));
  return {made, suri_release};
}

template <class T>
std::span<const T> contents(const std::shared_ptr<suri_buffer>& buffer) {
  return {static_cast<const T*>(suri_buffer_data(buffer.get())), suri_buffer_size(buffer.get()) / sizeof(T)};
}

// Only the JavaScript thread uses the members. Jobs take copies of them.
struct Model : jsi::HostObject {
  std::shared_ptr<suri_model> file;
  std::shared_ptr<suri_engine> engine;  // null without weights
  std::shared_ptr<suri_buffer> plan;    // null unless it was asked for, in place of the weights
};

struct Stream : jsi::HostObject {
  ~Stream() override { drop(); }

  void watch(std::shared_ptr<Dispatcher> messenger, Ticket name) {
    if (!request || dispatcher)
      throw Failure(SURI_ERROR_ARGUMENT, "the stream is dropped or watched already");
    dispatcher = std::move(messenger);
    ticket = name;
    const auto on_news = [](void* data) {
      auto* self = static_cast<Stream*>(data);
      if (!self->is_announced.exchange(true)) self->dispatcher->notify(self->ticket);
    };
    suri_stream_on_news(request.get(), on_news, this);
  }

  void drop() {
    if (request && dispatcher) suri_stream_on_news(request.get(), nullptr, nullptr);
    request.reset();
  }

  std::shared_ptr<suri_stream> request;
  std::shared_ptr<Dispatcher> dispatcher;
  Ticket ticket = 0;
  std::atomic<bool> is_announced = false;  // until the next read, so that messages do not pile up
};

}  // namespace suri_react_native
