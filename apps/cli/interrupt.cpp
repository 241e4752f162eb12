#include "cli/interrupt.h"

#include <atomic>

namespace suri::cli {
namespace {

std::atomic<int> noted_signal = 0;

}  // namespace

Interrupt::Interrupt(Signals signals) {
  noted_signal = 0;
  struct sigaction action {};
  action.sa_handler = [](int signal) { noted_signal = signal; };
  action.sa_flags = SA_RESTART;
  if (signals == Signals::kAllThatEnd) {
    for (const int signal : {SIGTERM, SIGHUP}) {
      sigaction(signal, nullptr, &previous_[signal]);
      if (previous_[signal].sa_handler != SIG_IGN) sigaction(signal, &action, nullptr);  // as under nohup
    }
    action.sa_flags |= SA_RESETHAND;
  }
  sigaction(SIGINT, &action, &previous_[SIGINT]);
}

Interrupt::~Interrupt() {
  for (const auto& [signal, action] : previous_) sigaction(signal, &action, nullptr);
}

bool Interrupt::happened() { return noted_signal != 0; }

void Interrupt::throw_if_happened() {
  if (happened()) throw Stopped{noted_signal};
}

}  // namespace suri::cli
