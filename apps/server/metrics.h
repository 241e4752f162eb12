#pragma once

#include <array>
#include <map>
#include <mutex>

#include "engine/request.h"
#include "engine/scheduler_stats.h"

namespace suri::server {

// Counts what the server has done, for Prometheus. Any thread may call it.
class Metrics {
 public:
  // Once for each prompt, however many completions it has.
  void note_first_output(const Timings& timings);
  void note_progress(const Timings& before, const Timings& now);
  void note_response(int status);

  std::string report(const SchedulerStats& engine) const;

 private:
  static constexpr std::array kWaitBounds = {0.01, 0.025, 0.05, 0.1,  0.25, 0.5,  1.0,
                                             2.5,  5.0,   10.0, 30.0, 60.0, 300.0};

  mutable std::mutex mutex_;
  int64_t prompts_ = 0;
  int64_t cache_hits_ = 0;
  int64_t read_tokens_ = 0;
  int64_t cached_tokens_ = 0;
  int64_t generated_tokens_ = 0;
  int longest_text_ = 0;
  double prompt_seconds_ = 0;
  double generation_seconds_ = 0;
  double queue_seconds_ = 0;
  std::array<int64_t, kWaitBounds.size()> waits_within_{};
  std::map<int, int64_t> responses_;
};

}  // namespace suri::server
