#include "cli/interrupt.h"

#include <atomic>

namespace suri::cli {
namespace {

std::atomic<bool> interrupt_noted = false;

}  // namespace

Interrupt::Interrupt() {
  interrupt_noted = false;
  struct sigaction action {};
  action.sa_handler = [](int /*signal*/) { interrupt_noted = true; };
  action.sa_flags = SA_RESTART;
  sigaction(SIGINT, &action, &previous_);
}

Interrupt::~Interrupt() { sigaction(SIGINT, &previous_, nullptr); }

bool Interrupt::happened() { return interrupt_noted; }

}  // namespace suri::cli
