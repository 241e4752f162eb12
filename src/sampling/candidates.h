#pragma once

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <span>
#include <vector>

#include "base/types.h"

namespace suri {

struct Candidate {
  float logit;
  Token token;
};

// The `count` likeliest tokens, the likeliest first. Ties go to the lower token.
// Throws Error if a logit is NaN or none is finite.
void find_likeliest(std::span<const float> logits, size_t count, std::vector<Candidate>& likeliest);

// The tokens that are still in the running. They stay in the model's row of logits until the first cut, since
// to list a whole vocabulary costs more than most samplers do.
class Candidates {
 public:
  // Even a million tokens this far below the best have under 10^-7 of its weight.
  static constexpr float kNegligible = 30;

  // The row may be changed, and must outlive the calls that follow.
  void reset(std::span<float> logits);

  // To a list of distinct tokens with finite logits, which is not empty.
  void reset(std::vector<Candidate> list);

  float top();
  double total_weight(float top) const;

  // Each leaves at least one.
  void keep_likeliest(size_t count);
  void keep_from(float least_logit, size_t at_least = 1);

  // The likeliest first. The caller may remove some.
  std::vector<Candidate>& sorted();

  // Calls `visit(logit)` for each.
  template <class Visit>
  void for_each(Visit visit) const {
    for (size_t i = 0, size = is_listed_ ? list_.size() : logits_.size(); i < size; ++i) {
      if (const float logit = is_listed_ ? list_[i].logit : logits_[i]; logit != -HUGE_VALF) visit(logit);
    }
  }

  // Sets logit = change(token, logit) for these tokens, which are sorted and distinct.
  template <class Change>
  void change_some(std::span<const Token> tokens, Change change) {
    is_sorted_ = false;
    for (size_t i = 0; !is_listed_ && i < tokens.size(); ++i)
      change_one(tokens[i], logits_[tokens[i]], change);
    for (size_t i = 0; is_listed_ && i < list_.size(); ++i) {
      if (std::ranges::binary_search(tokens, list_[i].token))
        change_one(list_[i].token, list_[i].logit, change);
    }
  }

  void divide(float temperature) {
    // Where it would overflow, the best gets the logit 0 first.
    const float best = std::abs(top() / temperature) < 1e30F ? 0 : top();
    const auto change = [&](Token /*token*/, float logit) { return (logit - best) / temperature; };
    for (size_t i = 0; !is_listed_ && i < logits_.size(); ++i) change_one(0, logits_[i], change);
    for (size_t i = 0; is_listed_ && i < list_.size(); ++i) change_one(0, list_[i].logit, change);
  }

  // `uniform` is in [0, 1). `probability`, unless null, gets that of the result.
  Token draw(double uniform, double* probability = nullptr);

 private:
  // No change bans a token or lifts a ban.
  template <class Change>
  static void change_one(Token token, float& logit, const Change& change) {
    if (logit != -HUGE_VALF)
      logit = std::clamp(static_cast<float>(change(token, logit)), -FLT_MAX / 4, FLT_MAX / 4);
  }

  std::span<float> logits_;
  std::vector<Candidate> list_;
  bool is_listed_ = false;
  bool is_sorted_ = false;
};

}  // namespace suri
