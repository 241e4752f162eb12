#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <utility>
#include <vector>

#include "base/error.h"

// A template arrives inside a downloaded file, so its time and memory are metered. Values allocate through
// Metered, and every loop whose length a template controls calls spend().
namespace suri::jinja {

inline constexpr size_t kMaxSourceBytes = size_t{512} << 10;
inline constexpr int kMaxSyntaxDepth = 100;        // tags and brackets inside each other
inline constexpr int kMaxExpressionHeight = 256;   // also grows along a chain such as a + b + c
inline constexpr int kMaxEvaluationDepth = 768;    // tags and expressions in progress, through macro calls
inline constexpr int kMaxValueDepth = 300;         // above kMaxJsonDepth, so that any input can be wrapped
inline constexpr int64_t kMaxRangeItems = 100000;  // as in Jinja2's sandbox
inline constexpr int64_t kMaxTextBytes = int64_t{1} << 30;

// A step is about 10 ns of work: one node, one item, one decoded character, or this many bytes copied.
inline constexpr size_t kBytesPerStep = 32;

struct Allowance {
  int64_t steps = std::numeric_limits<int64_t>::max() / 2;
  int64_t memory_bytes = std::numeric_limits<int64_t>::max() / 2;  // held at one time
  int64_t text_bytes = kMaxTextBytes;                              // of one string, or of the output
};

// Meters this thread while it lives. It is per thread because destructors must find it to give memory back.
class Budget {
 public:
  explicit Budget(const Allowance& allowance) { granted_ = left_ = allowance; }
  Budget(const Budget&) = delete;
  Budget& operator=(const Budget&) = delete;
  ~Budget() { granted_ = left_ = {}; }

  static void spend(size_t steps) {
    left_.steps -= static_cast<int64_t>(steps);
    if (left_.steps < 0) refuse_steps();
  }
  static void check_text_size(size_t bytes) {
    if (bytes > static_cast<size_t>(left_.text_bytes)) refuse_text();
  }
  static void take_memory(size_t bytes);
  static void return_memory(size_t bytes);

 private:
  [[noreturn]] static void refuse_steps();
  [[noreturn]] static void refuse_text();

  static inline thread_local constinit Allowance granted_;
  static inline thread_local constinit Allowance left_;
};

inline void spend(size_t steps = 1) { Budget::spend(steps); }
inline void spend_on_bytes(size_t bytes) { Budget::spend(1 + bytes / kBytesPerStep); }

template <class T>
struct Metered {
  using value_type = T;

  Metered() = default;
  template <class Other>
  Metered(const Metered<Other>& /*other*/) {}

  T* allocate(size_t count) {
    Budget::take_memory(count * sizeof(T));
    return std::allocator<T>().allocate(count);
  }
  void deallocate(T* items, size_t count) {
    Budget::return_memory(count * sizeof(T));
    std::allocator<T>().deallocate(items, count);
  }
  bool operator==(const Metered& /*other*/) const { return true; }
};

template <class T>
using Vector = std::vector<T, Metered<T>>;

template <class T, class... Args>
std::shared_ptr<T> make(Args&&... args) {
  return std::allocate_shared<T>(Metered<T>(), std::forward<Args>(args)...);
}

// Counts one level of a recursion while it lives.
class DepthGuard {
 public:
  DepthGuard(int& depth, int limit, const char* what) : depth_(depth) {
    if (depth >= limit) refuse(limit, what);
    ++depth_;
  }
  DepthGuard(const DepthGuard&) = delete;
  DepthGuard& operator=(const DepthGuard&) = delete;
  ~DepthGuard() { --depth_; }

  [[noreturn]] static void refuse(int limit, const char* what);

 private:
  int& depth_;
};

}  // namespace suri::jinja
