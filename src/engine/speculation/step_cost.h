#pragma once

namespace suri {

// What a step is expected to give, and to take. The unit of time is a step of one token.
struct Outlook {
  double tokens = 0;
  double time = 0;

  // Whether more work would raise the tokens for each unit of time. A near thing is not worth the risk.
  bool gains_by(double more_tokens, double more_time) const {
    return more_tokens * time > 1.15 * more_time * tokens;
  }

  void add(double more_tokens, double more_time) {
    tokens += more_tokens;
    time += more_time;
  }
};

// Learns from the steps as they run what a further token costs, on this model and machine.
class StepCost {
 public:
  void note_step(int tokens, double seconds);
  void note_drafting(double seconds);  // of one round of a drafter

  double of_token() const;
  double of_step(int tokens) const { return 1 + of_token() * (tokens - 1); }
  double of_drafting() const { return drafting_; }

 private:
  // Over pairs of consecutive steps of unlike sizes, so that a growing context cancels out.
  double added_time_ = 1.2;
  double added_tokens_ = 8;

  int last_tokens_ = 0;
  double last_seconds_ = 0;
  double drafting_ = 0.15;
};

}  // namespace suri
