#pragma once

#include "engine/speculation/drafter.h"

namespace suri {

// A smaller model with the same tokens, in a context of its own. It starts to read a prompt only when it is
// asked for a draft, so the first token of a reply never waits for it.
class DraftModel final : public Drafter {
 public:
  explicit DraftModel(const Context& target);

  bool catch_up(Job& job, int most_tokens) override;
  void predict(std::span<Job* const> jobs) override;
  std::span<const float> logits(size_t job) const override;
  void release(Job& job) override;

 private:
  void follow_text(Job& job) const;
  Sequence resume(std::span<const Token> text);

  Context context_;
  std::vector<Input> inputs_;
  std::vector<float> logits_;
};

}  // namespace suri
