#include "cache/counted_pool.h"

#include <stdexcept>

namespace suri {

CountedPool::CountedPool(int size) : size_(size) {
  holders_.reserve(size);
  freed_.reserve(size);
}

int32_t CountedPool::take() {
  if (available() == 0) throw std::logic_error("the pool is empty");
  if (freed_.empty()) {
    holders_.push_back(1);
    return static_cast<int32_t>(holders_.size() - 1);
  }
  const int32_t id = freed_.back();
  freed_.pop_back();
  holders_[id] = 1;
  return id;
}

void CountedPool::release(int32_t id) noexcept {
  if (--holders_[id] == 0) freed_.push_back(id);
}

void CountedPool::count_holder(int32_t id, bool counted) noexcept {
  if (counted) {
    uncounted_ -= holders_[id]++ == 0;
  } else {
    uncounted_ += --holders_[id] == 0;
  }
}

}  // namespace suri
