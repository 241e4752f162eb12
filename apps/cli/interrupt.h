#pragma once

#include <csignal>
#include <map>

namespace suri::cli {

// Ends a command with the status that a shell gives for the signal. Not an error, so it has no message.
struct Stopped {
  int signal;
};

// While one lives, Ctrl-C is noted instead of ending the process.
class Interrupt {
 public:
  // The second adds SIGTERM and SIGHUP, and lets a second Ctrl-C end the process at once.
  enum class Signals { kCtrlC, kAllThatEnd };

  explicit Interrupt(Signals signals = Signals::kCtrlC);
  Interrupt(const Interrupt&) = delete;
  Interrupt& operator=(const Interrupt&) = delete;
  ~Interrupt();

  static bool happened();
  static void throw_if_happened();

 private:
  std::map<int, struct sigaction> previous_;
};

}  // namespace suri::cli
