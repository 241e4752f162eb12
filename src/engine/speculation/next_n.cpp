#include "engine/speculation/next_n.h"

#include "base/error.h"

namespace suri {
namespace {

// The layer reads no pictures, and a text that has ended has no next token. Any token serves for those.
Token token_for_next_n(const Job& job, int index) {
  const std::span<const Token> text = index < job.sequence.size() ? job.sequence.tokens() : job.text;
  return index < std::ssize(text) ? std::max(text[index], 0) : 0;
}

}  // namespace

bool NextN::can_run(const Model& model) {
  const StateLayout& state = model.program.state;
  return model.generates() && model.program.passes.contains(PassId::kDraft) &&
         state.groups[state.rows.back().group].retention.kind == Retention::Kind::kAll;
}

NextN::NextN(Context& context)
    : context_(context),
      width_(context.output_width(PassId::kHidden)),
      group_(context.model().program.state.rows.back().group) {}

void NextN::clear_step() {
  step_.clear();
  hidden_.clear();
}

void NextN::add_range(const Job& job, int first, std::span<const float> hidden) {
  const auto count = static_cast<int>(hidden.size() / width_);
  if (count == 0) return;
  step_.ranges.push_back({.first = static_cast<int>(step_.positions.size()),
                          .count = count,
                          .cache_index = first,
                          .pages = job.sequence.state().tables(),
                          .adapters = job.adapters.scaled()});
  for (int row = first; row < first + count; ++row) {
    step_.tokens.push_back(token_for_next_n(job, row + 1));
    step_.positions.push_back(position_among(job.pictures.tiles(), row + 1));
  }
  hidden_.insert(hidden_.end(), hidden.begin(), hidden.end());
}

void NextN::run(PassId pass, std::span<float> output) {
  if (step_.ranges.empty()) return;
  Step step = step_.view(pass);
  step.hidden = hidden_;
  context_.executor().run(step, output);
}

bool NextN::run_step(const Batcher& batch, std::span<float> output) {
  inputs_.assign(batch.inputs().begin(), batch.inputs().end());
  starts_.clear();
  for (Input& input : inputs_) {
    input.outputs = all_of(input.tokens);
    starts_.push_back(input.sequence->size());
  }
  states_.resize(std::max(states_.size(), output_rows(inputs_) * width_));
  if (!context_.run_step(inputs_, PassId::kHidden, states_, [&] { return batch.is_abandoned(); }))
    return false;

  clear_step();
  std::span<const float> rest = states_;
  for (size_t index = 0; index < inputs_.size(); ++index) {
    const auto [begin, end] = batch.inputs()[index].outputs;
    add_range(batch.job(index), starts_[index] + begin, rest.subspan(begin * width_, (end - begin) * width_));
    rest = rest.subspan(inputs_[index].tokens.size() * width_);
  }
  for (int token = 0; token < std::ssize(step_.tokens); ++token) step_.outputs.push_back(token);
  run(PassId::kHead, output);
  return true;
}

void NextN::follow(const Batcher& batch) {
  clear_step();
  std::span<const float> rest = states_;
  for (size_t index = 0; index < inputs_.size(); ++index) {
    Job& job = batch.job(index);
    const int end = job.sequence.size() + (inputs_[index].drafts > 0 ? job.drafts.unsettled : 0);
    const std::span<const float> kept = rest.first((end - starts_[index]) * width_);
    add_range(job, starts_[index], kept);
    job.drafts.hidden.assign(kept.last(width_).begin(), kept.end());
    job.drafts.hidden_at = end - 1;
    rest = rest.subspan(inputs_[index].tokens.size() * width_);
  }
  run(PassId::kDraft, {});
}

bool NextN::catch_up(Job& job, int /*most_tokens*/) {
  return job.drafts.hidden_at >= 0 && job.drafts.hidden_at == std::ssize(job.text) - 2;
}

// Each further guess takes the layer's own hidden state for the model's.
void NextN::predict(std::span<Job* const> jobs) {
  clear_step();
  for (Job* job : jobs) {
    DraftState& state = job->drafts;
    const RowSpan row{state.hidden_at, state.hidden_at + 1};
    const auto demand = [&] {
      Demand total;
      total.pages[group_] = job->sequence.state().pages_to_claim(group_, row);
      return total;
    };
    if (!context_.cached().make_room(demand)) throw LimitError("the cache has no room for a draft");
    job->sequence.prepare_rows(group_, row, context_);
    step_.outputs.push_back(static_cast<int>(step_.tokens.size()));
    add_range(*job, row.begin, state.hidden);
    if (!state.by_model.empty()) step_.tokens.back() = state.by_model.back().token;
  }
  const size_t stride = context_.output_width(PassId::kDraft);
  predicted_.resize(std::max(predicted_.size(), jobs.size() * stride));
  run(PassId::kDraft, predicted_);
  for (size_t index = 0; index < jobs.size(); ++index) {
    std::copy_n(&predicted_[index * stride], width_, jobs[index]->drafts.hidden.begin());
    ++jobs[index]->drafts.hidden_at;
  }
}

std::span<const float> NextN::logits(size_t job) const {
  const size_t stride = context_.output_width(PassId::kDraft);
  return std::span(predicted_).subspan(job * stride + width_, stride - width_);
}

}  // namespace suri
