#pragma once

#include "engine/speculation/next_n.h"
#include "engine/speculation/step_cost.h"

namespace suri {

// Adds guesses at the next tokens to a step, as many as are likely to pay. The model checks them all at once.
// A job samples from each row as it always would, and goes on to the next only if it drew that guess, so a
// draft changes nothing but the time.
class Speculator {
 public:
  explicit Speculator(Context& context);

  // Returns false if it has touched neither the batch nor the pools.
  bool add_drafts(Batcher& batch);

  // These stand before and after the jobs consume their rows. False if the step was abandoned.
  bool run_step(const Batcher& batch, std::span<float> output);
  void finish_step(const Batcher& batch);

  // For a job that loses its sequence, or a part of its text.
  void release(Job& job);

 private:
  DraftLimits limits_of(const Job& job) const;
  double token_cost(double chance) const;
  bool pays(const Outlook& outlook, double chance, double cost) const;
  void learn(Job& job);
  void guess_from_text(Job& job);
  void guess_by_network(Outlook& outlook);
  void guess_in_rounds(Outlook outlook, bool is_probe, double& spent);
  bool take_guess(Job& job, std::span<const float> logits, Outlook& outlook);
  std::span<const Guess> choose_draft(const Job& job, Outlook& outlook) const;

  Context& context_;
  const SpeculationOptions& options_;
  std::unique_ptr<Drafter> draft_model_;
  std::unique_ptr<NextN> next_n_;
  Drafter* drafter_ = nullptr;  // one of those two

  StepCost cost_;
  Odds agreement_{0.7F};  // of the drafter with the model
  std::array<Odds, 5> by_confidence_{Odds(0.25F), Odds(0.4F), Odds(0.55F), Odds(0.7F), Odds(0.9F)};
  int idle_steps_ = 0;  // in which the drafter was not worth asking
  int probe_after_;

  std::vector<Job*> jobs_;  // that may have a draft in this step
  std::vector<Job*> asking_;
  std::vector<Token> forced_;
  std::vector<float> logits_;
};

}  // namespace suri
