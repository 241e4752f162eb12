#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <string>
#include <string_view>

#include "download/observer.h"

namespace suri::cli {

// Shows a download, or other long work, on standard error: one line that is redrawn on a terminal, and a few
// plain lines elsewhere.
class ProgressBar final : public download::Observer {
 public:
  static constexpr std::string_view kBytes = "bytes";

  ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() override;

  void start(std::string_view name, uint64_t done, uint64_t total) override;
  void advance(uint64_t done) override;
  void note(std::string_view line) override;

  // In place of `start`. The unit is kBytes, or the plural of what is counted.
  void start_work(std::string_view title, uint64_t total, std::string_view unit);

 private:
  using Clock = std::chrono::steady_clock;

  struct Sample {
    Clock::time_point time;
    uint64_t done;
  };

  void begin(const std::string& line, uint64_t done, uint64_t total);
  std::string amount(uint64_t count) const;
  std::string figures(const Sample& now) const;
  void redraw(const Sample& now);
  void end_line();

  bool is_terminal_;
  bool line_is_open_ = false;
  std::string unit_{kBytes};
  uint64_t total_ = 0;
  uint64_t shown_ = 0;          // the count on the last line
  std::deque<Sample> samples_;  // of the last few seconds, for the rate
};

}  // namespace suri::cli
