#pragma once

#include <array>
#include <span>

#include "engine/speculation/odds.h"

namespace suri {

// Guesses that a text goes on as it did after the longest earlier match of its end.
class Lookup {
 public:
  void guess(std::span<const Token> text, int most, Guesses& guesses);

 private:
  Odds& odds_after(int matched);

  // By the length of the match, in steps that grow.
  std::array<Odds, 8> odds_{Odds(0.15F), Odds(0.3F), Odds(0.45F), Odds(0.6F),
                            Odds(0.7F),  Odds(0.8F), Odds(0.88F), Odds(0.94F)};
};

}  // namespace suri
