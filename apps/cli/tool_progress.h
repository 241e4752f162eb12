#pragma once

#include <cstdint>
#include <string>

#include "cli/interrupt.h"
#include "cli/progress_bar.h"

namespace suri::cli {

// Shows a tool's progress on standard error. While one lives, the signals that ask for an end wait for the
// next `advance`, so that the stack unwinds and unfinished files are removed.
class ToolProgress {
 public:
  // As ("Quantizing m.gguf") or ("Reading wiki.txt", "chunks").
  explicit ToolProgress(std::string title, std::string unit = std::string(ProgressBar::kBytes))
      : title_(std::move(title)), unit_(std::move(unit)) {}

  // Throws Stopped if a signal came.
  void advance(uint64_t done, uint64_t total);

 private:
  std::string title_;
  std::string unit_;
  uint64_t total_ = 0;
  Interrupt interrupt_{Interrupt::Signals::kAllThatEnd};
  ProgressBar bar_;
};

}  // namespace suri::cli
