#pragma once

#include "engine/batcher.h"
#include "engine/speculation/drafter.h"

namespace suri {

// The model's own layer for the token after next. Its row i of the cache comes from the model's hidden state
// at token i and from token i + 1. Those rows lie in the sequence's own pages, and so are forked and cached
// with it.
class NextN final : public Drafter {
 public:
  static bool can_run(const Model& model);

  explicit NextN(Context& context);

  // `Context::run_step` for kLogits, in two halves that give the same bits, so that the hidden states are
  // kept.
  bool run_step(const Batcher& batch, std::span<float> output);

  // After that step's tokens have been consumed: writes the layer's rows for those that were kept.
  void follow(const Batcher& batch);

  bool catch_up(Job& job, int most_tokens) override;
  void predict(std::span<Job* const> jobs) override;
  std::span<const float> logits(size_t job) const override;
  void release(Job& job) override { job.drafts.hidden_at = -1; }

 private:
  void clear_step();
  void add_range(const Job& job, int first, std::span<const float> hidden);
  void run(PassId pass, std::span<float> output);

  Context& context_;
  size_t width_;  // of a hidden state
  int group_;     // of the layer's rows

  // Of the model's last step.
  std::vector<Input> inputs_;
  std::vector<int> starts_;  // the lengths of their sequences before it
  std::vector<float> states_;

  StepArrays step_;
  std::vector<float> hidden_;
  std::vector<float> predicted_;  // for each job, a hidden state and then logits
};

}  // namespace suri
