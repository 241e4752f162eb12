#pragma once

#include <vector>

#include "base/types.h"

namespace suri {

// How often guesses of one kind have been right of late, where all before them were.
class Odds {
 public:
  explicit Odds(float prior) : prior_(prior) {}

  float chance() const { return (hits_ + kPriorWeight * prior_) / (tries_ + kPriorWeight); }

  void note(bool is_hit) {
    hits_ = kMemory * hits_ + (is_hit ? 1.0F : 0.0F);
    tries_ = kMemory * tries_ + 1;
  }

 private:
  static constexpr float kPriorWeight = 3;  // in guesses
  static constexpr float kMemory = 0.98F;

  float prior_;
  float hits_ = 0;
  float tries_ = 0;
};

struct Guess {
  Token token = 0;
  Odds* odds = nullptr;
};

// Of consecutive tokens.
using Guesses = std::vector<Guess>;

}  // namespace suri
