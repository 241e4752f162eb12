#pragma once

#include <mutex>
#include <optional>

namespace suri {

// A value that the first thread to need it makes. If that throws, the next tries again. std::call_once would
// do, but an exception that passes through glibc's ends the process when memory is short.
template <class T>
class Lazy {
 public:
  template <class Make>
  const T& get(const Make& make) const {
    const std::lock_guard lock(mutex_);
    if (!value_) value_.emplace(make());
    return *value_;
  }

 private:
  mutable std::mutex mutex_;
  mutable std::optional<T> value_;
};

}  // namespace suri
