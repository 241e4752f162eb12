#pragma once

#include <cstdint>
#include <vector>

namespace suri {

// Hands out the ids below a limit and counts the holders of each. Freed ids go out again before new ones,
// so that memory is touched only as far as it was ever needed at once.
class CountedPool {
 public:
  explicit CountedPool(int size);

  int size() const { return size_; }
  int available() const { return size_ - static_cast<int>(holders_.size() - freed_.size()) + uncounted_; }
  int in_use() const { return size_ - available(); }
  int holders(int32_t id) const { return holders_[id]; }

  // One must be available. Its only holder is the caller.
  int32_t take();
  void share(int32_t id) { ++holders_[id]; }
  void release(int32_t id) noexcept;

  // Pretends that a holder has let go, or ends the pretence. Nothing may be taken or released meanwhile.
  void count_holder(int32_t id, bool counted) noexcept;

 private:
  int size_;
  std::vector<int> holders_;  // for each id that was ever taken
  std::vector<int32_t> freed_;
  int uncounted_ = 0;  // ids that only seem to be free
};

}  // namespace suri
