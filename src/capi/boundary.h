#pragma once

#include <suri/suri.h>
#include <sys/types.h>

#include <atomic>
#include <cstring>
#include <functional>
#include <span>
#include <string>
#include <utility>

#include "base/error.h"
#include "base/json.h"

// What every function of the C API needs: handles, checked arguments, and errors as statuses.
namespace suri::capi {

// The only base of each opaque type, so that a handle's address is also that of its count.
class Handle {
 public:
  enum class Threads { kNone, kShared };  // shared with threads that a forked child would lack

  explicit Handle(Threads threads = Threads::kNone);
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  virtual ~Handle() = default;

  void retain() const { ++references_; }
  void release() const;
  bool is_inherited() const;  // through fork

 private:
  mutable std::atomic<int64_t> references_ = 1;
  pid_t process_;
};

// One handle's reference to another.
template <class T>
class Ref {
 public:
  explicit Ref(T& handle) : handle_(&handle) { handle_->retain(); }
  Ref(const Ref&) = delete;
  Ref& operator=(const Ref&) = delete;
  ~Ref() { handle_->release(); }

  T& operator*() const { return *handle_; }
  T* operator->() const { return handle_; }

 private:
  T* handle_;
};

class CancelledError : public Error {
  using Error::Error;
};

class ClosedError : public Error {
  using Error::Error;
};

// Call it in a catch block. It keeps the message for `suri_last_error`.
suri_status report_current_exception() noexcept;

template <class Work>
suri_status guarded(Work work) noexcept {
  try {
    work();
    return SURI_OK;
  } catch (...) {
    return report_current_exception();
  }
}

template <class T>
T& required(T* pointer, std::string_view name) {
  if (pointer == nullptr) throw ArgumentError("{}: it is null", name);
  if constexpr (std::is_base_of_v<Handle, T>) {
    if (pointer->is_inherited())
      throw ClosedError("{}: it belongs to the parent of this process; load the model again after fork",
                        name);
  }
  return *pointer;
}

// `make` gives a new handle.
template <class T, class Make>
suri_status produce(T** out, Make make) noexcept {
  return guarded([&] {
    required(out, "out") = nullptr;
    *out = make();
  });
}

template <class T>
std::span<T> required_span(T* items, size_t count, std::string_view name) {
  if (count > INT32_MAX)
    throw LimitError("{}: {} items are more than the limit of {}", name, count, INT32_MAX);
  return {count == 0 ? items : &required(items, name), count};
}

inline std::string required_text(const char* text, std::string_view name) { return &required(text, name); }

// Where each struct ended in the first release, since no program's is smaller.
template <class T>
constexpr size_t kFirstSize = 0;
template <>
inline constexpr size_t kFirstSize<suri_model_options> = offsetof(suri_model_options, tokenizer_only) + 1;
template <>
inline constexpr size_t kFirstSize<suri_token_info> = offsetof(suri_token_info, ends_generation) + 1;
template <>
inline constexpr size_t kFirstSize<suri_load_options> = offsetof(suri_load_options, interleave) + 1;
template <>
inline constexpr size_t kFirstSize<suri_input> = offsetof(suri_input, segments) + sizeof(void*);
template <>
inline constexpr size_t kFirstSize<suri_adapter_options> = offsetof(suri_adapter_options, last_layer) + 4;
template <>
inline constexpr size_t kFirstSize<suri_projector_options> = offsetof(suri_projector_options, on_cpu) + 1;
template <>
inline constexpr size_t kFirstSize<suri_quantize_options> = offsetof(suri_quantize_options, leave_output) + 1;

// Throws unless the struct has at least `least` bytes, and whatever lies past the `known` ones is zero.
size_t check_struct_size(const void* given, size_t least, size_t known, std::string_view name);

// Of any release. The fields that it lacks are zero.
template <class T>
T read_struct(const T* given, std::string_view name) {
  static_assert(kFirstSize<T> > 0);
  T known{};
  if (given != nullptr)
    std::memcpy(&known, given, check_struct_size(given, kFirstSize<T>, sizeof known, name));
  return known;
}

// It throws CancelledError when the callback says so. Empty if there is no callback.
std::function<void(float done)> progress_of(suri_progress_callback callback, void* data);

suri_buffer* buffer_of(std::string_view bytes);
suri_buffer* json_buffer(const Json& value);
inline suri_buffer* array_buffer(std::span<const int32_t> values) {
  return buffer_of({reinterpret_cast<const char*>(values.data()), values.size_bytes()});
}

}  // namespace suri::capi
