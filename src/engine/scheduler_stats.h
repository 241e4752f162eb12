#pragma once

#include <cstddef>
#include <cstdint>

namespace suri {

struct SchedulerStats {
  int waiting = 0;
  int running = 0;
  int64_t steps = 0;
  int64_t jobs_in_steps = 0;  // summed over the steps
  int64_t tokens_read = 0;    // by the model, for any purpose
  int64_t pauses = 0;
  size_t cache_bytes = 0;  // in use, cached texts included
  int64_t tiles_encoded = 0;
  int64_t drafted_tokens = 0;
  int64_t accepted_tokens = 0;
  bool is_device_lost = false;
};

}  // namespace suri
