#pragma once

#include <optional>

#include "cache/sequence.h"
#include "engine/speculation/lookup.h"

namespace suri {

// What speculation keeps for one job.
struct DraftState {
  // What each source last expected after `guessed_at` tokens, whether or not it was tried.
  int guessed_at = 0;
  Guesses by_lookup;
  Guesses by_grammar;
  Guesses by_model;

  Lookup lookup;
  Odds forced_odds{0.8F};
  Odds last_forced_odds{0.4F};  // that token may merge with what follows it

  int room = 0;       // for a draft in the next step
  double chance = 0;  // that all of `by_model` is right
  int unsettled = 0;  // accepted tokens that a recurrent state has yet to read again
  std::vector<Token> step_tokens;

  // For a draft model.
  std::optional<Sequence> sequence;
  std::vector<Token> text;  // the job's first `followed` tokens, without those that the draft model lacks
  int followed = 0;
  int agreed = 0;  // leading tokens that `sequence` and `text` are known to share

  // For a NextN layer: the hidden state after the token at `hidden_at`.
  std::vector<float> hidden;
  int hidden_at = -1;
};

}  // namespace suri
