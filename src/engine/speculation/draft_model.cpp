#include "engine/speculation/draft_model.h"

namespace suri {

DraftModel::DraftModel(const Context& target)
    : context_(*target.options().speculation.draft_model,
               draft_context_options(target.options(), target.plan().size), target.backend()) {}

void DraftModel::follow_text(Job& job) const {
  DraftState& state = job.drafts;
  for (; state.followed < std::ssize(job.text); ++state.followed) {
    const Token token = job.text[state.followed];
    if (token >= 0 && token < context_.model().vocabulary) state.text.push_back(token);
  }
}

Sequence DraftModel::resume(std::span<const Token> text) {
  const PrefixMatch match = context_.cached().find({.tokens = text});
  if (match.sequence == nullptr) return context_.new_sequence();
  Sequence fork = *match.sequence;
  fork.rewind(match.resume);
  context_.cached().touch(match.sequence);
  return fork;
}

bool DraftModel::catch_up(Job& job, int most_tokens) {
  follow_text(job);
  DraftState& state = job.drafts;
  if (state.text.empty()) return false;
  const std::span<const Token> before_last = std::span(state.text).first(state.text.size() - 1);
  if (!state.sequence) state.sequence = resume(before_last);
  Sequence& sequence = *state.sequence;
  const int known = std::min<int>({state.agreed, sequence.size(), static_cast<int>(before_last.size())});
  const int common = known + common_prefix(sequence.tokens().subspan(known), before_last.subspan(known));
  state.agreed = common < sequence.size() ? sequence.rewind(common) : common;

  const std::span<const Token> missed = before_last.subspan(sequence.size());
  if (std::ssize(missed) <= kMaxDraftTokens) return true;
  context_.decode({&sequence, missed.first(std::min<size_t>(missed.size(), most_tokens))}, PassId::kLogits,
                  {});
  return std::ssize(missed) <= most_tokens;
}

void DraftModel::predict(std::span<Job* const> jobs) {
  inputs_.clear();
  for (Job* job : jobs) {
    DraftState& state = job->drafts;
    Sequence& sequence = *state.sequence;
    if (state.by_model.size() == 1)
      sequence.take_snapshot(SnapshotKind::kInterval);  // before the first guess
    const std::span<const Token> tokens = state.by_model.empty()
                                              ? std::span<const Token>(state.text).subspan(sequence.size())
                                              : std::span<const Token>(&state.by_model.back().token, 1);
    inputs_.push_back({&sequence, tokens, last_of(tokens)});
  }
  logits_.resize(std::max(logits_.size(), jobs.size() * context_.model().vocabulary));
  context_.decode(inputs_, PassId::kLogits, logits_);
}

std::span<const float> DraftModel::logits(size_t job) const {
  const size_t width = context_.model().vocabulary;
  return std::span(logits_).subspan(job * width, width);
}

void DraftModel::release(Job& job) {
  DraftState& state = job.drafts;
  std::optional<Sequence> sequence = std::exchange(state.sequence, std::nullopt);
  state.text.clear();
  state.followed = state.agreed = 0;
  if (sequence) context_.cached().insert(std::move(*sequence));
}

}  // namespace suri
