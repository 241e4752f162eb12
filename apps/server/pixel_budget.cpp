#include "server/pixel_budget.h"

#include "server/failure.h"
#include "vision/vision.h"

namespace suri::server {

std::shared_ptr<void> PixelBudget::take(std::span<const Request> requests) {
  size_t bytes = 0;
  for (const Request& request : requests) {
    for (const PlacedTile& placed : request.tiles) bytes += placed.tile->pixels.rgb.size();
  }
  if (bytes == 0) return nullptr;
  std::unique_lock lock(mutex_);
  if (held_bytes_ > 0 && held_bytes_ + bytes > most_bytes_)
    throw Failure{429, "the server holds too many pictures (see --max-body); try again soon"};
  held_bytes_ += bytes;
  lock.unlock();
  return {nullptr, [this, bytes](void* /*nothing*/) {
            const std::lock_guard giving_back(mutex_);
            held_bytes_ -= bytes;
          }};
}

}  // namespace suri::server
