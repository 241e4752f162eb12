#pragma once

#include <csignal>

namespace suri::cli {

// While one lives, Ctrl-C is noted instead of ending the process.
class Interrupt {
 public:
  Interrupt();
  Interrupt(const Interrupt&) = delete;
  Interrupt& operator=(const Interrupt&) = delete;
  ~Interrupt();

  static bool happened();

 private:
  struct sigaction previous_ {};
};

}  // namespace suri::cli
