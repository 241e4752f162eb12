#pragma once

#include <ctime>
#include <optional>

namespace suri::jinja {

// While it lives, the templates that this thread renders see this time, if there is one.
class FixedClock {
 public:
  explicit FixedClock(std::optional<std::time_t> time) { fixed_ = time; }
  FixedClock(const FixedClock&) = delete;
  FixedClock& operator=(const FixedClock&) = delete;
  ~FixedClock() { fixed_.reset(); }

  static std::time_t now() { return fixed_ ? *fixed_ : std::time(nullptr); }

 private:
  static inline thread_local constinit std::optional<std::time_t> fixed_;
};

}  // namespace suri::jinja
