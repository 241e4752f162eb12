#pragma once

#include <memory>
#include <mutex>
#include <span>

#include "engine/request.h"

namespace suri::server {

// A picture of a few bytes may be resized to megabytes, which a request holds for as long as it waits or
// runs. So the limits on bodies do not bound the memory of the queue, and this does. Any thread may call it.
class PixelBudget {
 public:
  explicit PixelBudget(size_t most_bytes) : most_bytes_(most_bytes) {}

  // The pictures count while the result lives. Throws status 429 unless they fit, or are the only ones.
  std::shared_ptr<void> take(std::span<const Request> requests);

 private:
  const size_t most_bytes_;
  std::mutex mutex_;
  size_t held_bytes_ = 0;
};

}  // namespace suri::server
