#pragma once

#include "sampling/candidates.h"
#include "sampling/options.h"

namespace suri {

class Tokenizer;

// A logit under the repetition, frequency and presence penalties, for a token that has come `count` times.
inline double penalised(double logit, int count, float repeat, float frequency, float presence) {
  return (logit > 0 ? logit / repeat : logit * repeat) - count * double{frequency} - presence;
}

// The samplers that hold down what the text already has. They keep nothing between tokens but their memory.
class Repetition {
 public:
  // Both must outlive it.
  Repetition(const SamplingOptions& options, const Tokenizer& tokenizer)
      : options_(options), tokenizer_(tokenizer) {}

  // The repetition, frequency and presence penalties.
  void penalise_tokens(Candidates& candidates, std::span<const Token> text);

  // DRY: a token is penalised by the length of the earlier run of tokens that it would carry on.
  void penalise_runs(Candidates& candidates, std::span<const Token> text);

 private:
  int& tally_of(Token token);
  size_t tokens_since_breaker(std::span<const Token> text);
  bool holds_breaker(std::string_view text, size_t starting_before) const;
  template <class Change>
  void apply_tallies(Candidates& candidates, Change change);

  const SamplingOptions& options_;
  const Tokenizer& tokenizer_;
  std::vector<int> tallies_;    // by token; zeros between calls
  std::vector<Token> tallied_;  // those that are not 0
  std::vector<size_t> matches_;
  std::string recent_text_;
};

}  // namespace suri
