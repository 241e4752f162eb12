#include "engine/speculation/speculator.h"

#include <cmath>

#include "base/error.h"
#include "base/stopwatch.h"
#include "engine/speculation/draft_model.h"

namespace suri {
namespace {

// A drafter that does not pay is tried again after so many steps, and then ever more rarely.
constexpr int kFirstProbe = 32;
constexpr int kRarestProbe = 1024;

// A recurrent state with more than this to read again first gets a step that is sure to be kept.
constexpr int kMostUnsettled = 8;

double first_chance(const Guesses& guesses) { return guesses.empty() ? 0 : guesses[0].odds->chance(); }

double expected_hits(const Guesses& guesses) {
  double chance = 1;
  double total = 0;
  for (const Guess& guess : guesses) total += chance *= guess.odds->chance();
  return total;
}

// The token's probability, but for the long tail.
float confidence_in(std::span<const float> logits, Token token) {
  const float floor = logits[token] - 6;
  float total = 0;
  for (const float logit : logits) {
    if (logit > floor) total += std::exp(logit - logits[token]);
  }
  return total >= 1 ? 1 / total : 0;
}

}  // namespace

Speculator::Speculator(Context& context)
    : context_(context), options_(context.options().speculation), probe_after_(kFirstProbe) {
  if (options_.draft_model) {
    draft_model_ = std::make_unique<DraftModel>(context);
    drafter_ = draft_model_.get();
  } else if (options_.next_n && NextN::can_run(context.model())) {
    next_n_ = std::make_unique<NextN>(context);
    drafter_ = next_n_.get();
  }
}

DraftLimits Speculator::limits_of(const Job& job) const {
  return options_.has_source() ? job.draft_limits(options_.limits) : DraftLimits{.most = 0};
}

// After a wrong guess, a recurrent state reads the right ones again.
double Speculator::token_cost(double chance) const {
  return cost_.of_token() * (context_.pools().has_blocks() ? 2 - chance : 1);
}

bool Speculator::pays(const Outlook& outlook, double chance, double cost) const {
  return !options_.adapts || outlook.gains_by(chance, cost);
}

// Guesses that were not tried teach as much as those that were.
void Speculator::learn(Job& job) {
  DraftState& state = job.drafts;
  for (Guesses* guesses : {&state.by_lookup, &state.by_grammar, &state.by_model}) {
    size_t index = state.guessed_at;
    for (const Guess& guess : *guesses) {
      if (index >= job.text.size()) break;
      const bool is_hit = job.text[index++] == guess.token;
      guess.odds->note(is_hit);
      if (guesses == &state.by_model) agreement_.note(is_hit);
      if (!is_hit) break;
    }
    guesses->clear();
    guesses->reserve(kMaxDraftTokens);
  }
  state.guessed_at = static_cast<int>(job.text.size());
  state.step_tokens.reserve(kMostUnsettled + 1 + kMaxDraftTokens);
}

void Speculator::guess_from_text(Job& job) {
  DraftState& state = job.drafts;
  if (options_.lookup) state.lookup.guess(job.text, state.room, state.by_lookup);
  forced_.clear();
  if (options_.forced) job.find_forced_tokens(forced_);
  for (size_t index = 0; index < std::min<size_t>(forced_.size(), state.room); ++index)
    state.by_grammar.push_back(
        {forced_[index], index + 1 < forced_.size() ? &state.forced_odds : &state.last_forced_odds});
}

// Returns whether a further guess could be of use.
bool Speculator::take_guess(Job& job, std::span<const float> logits, Outlook& outlook) {
  DraftState& state = job.drafts;
  logits = logits.first(std::min<size_t>(logits.size(), context_.model().vocabulary));
  logits_.assign(logits.begin(), logits.end());
  logits_.resize(context_.model().vocabulary, -HUGE_VALF);
  const Token token = job.guess(logits_, static_cast<int>(state.by_model.size()));
  if (token >= std::ssize(logits)) return false;
  const float confidence = confidence_in(logits, token);
  if (confidence < limits_of(job).least_probability) return false;
  const auto steps = static_cast<float>(by_confidence_.size());
  Odds& odds = by_confidence_[static_cast<size_t>(std::min(confidence * steps, steps - 1))];
  state.by_model.push_back({token, &odds});
  state.chance *= odds.chance();
  if (!pays(outlook, state.chance, token_cost(state.chance))) return false;
  outlook.add(state.chance, token_cost(state.chance));
  return std::ssize(state.by_model) < state.room;
}

// Each round gives one more token for all the jobs that are still asking.
void Speculator::guess_in_rounds(Outlook outlook, bool is_probe, double& spent) {
  for (; !asking_.empty(); is_probe = false) {
    const double share = cost_.of_drafting() / static_cast<double>(asking_.size());
    std::erase_if(asking_, [&](const Job* job) {
      const double chance = job->drafts.chance * agreement_.chance();
      return !is_probe && !pays(outlook, chance, token_cost(chance) + share);
    });
    if (asking_.empty()) return;
    const Stopwatch watch;
    drafter_->predict(asking_);
    spent += cost_.of_drafting();
    outlook.time += cost_.of_drafting();
    size_t going_on = 0;
    for (size_t index = 0; index < asking_.size(); ++index) {
      if (take_guess(*asking_[index], drafter_->logits(index), outlook)) asking_[going_on++] = asking_[index];
    }
    asking_.resize(going_on);
    cost_.note_drafting(watch.seconds());
  }
}

void Speculator::guess_by_network(Outlook& outlook) {
  const double chance = agreement_.chance();
  const bool is_worth_it =
      pays(outlook, chance, token_cost(chance) + cost_.of_drafting() / static_cast<double>(jobs_.size()));
  if (!is_worth_it && ++idle_steps_ < probe_after_) return;
  asking_.clear();
  try {
    const int most_tokens = jobs_.size() == 1 ? context_.plan().step_tokens : kChunkBesideStreams;
    for (Job* job : jobs_) {
      DraftState& state = job->drafts;
      state.chance = 1;
      const bool has_better =
          std::max(first_chance(state.by_lookup), first_chance(state.by_grammar)) > chance;
      if (!has_better && drafter_->catch_up(*job, most_tokens)) asking_.push_back(job);
    }
    if (asking_.empty()) return;
    idle_steps_ = 0;
    probe_after_ = is_worth_it ? kFirstProbe : std::min(2 * probe_after_, kRarestProbe);
    guess_in_rounds(outlook, !is_worth_it, outlook.time);
  } catch (const Error&) {
    // A drafter that is out of room, or gives NaNs, must not end the reply. This makes it rest.
    agreement_.note(false);
  }
}

std::span<const Guess> Speculator::choose_draft(const Job& job, Outlook& outlook) const {
  const DraftState& state = job.drafts;
  const Guesses& best =
      *std::max({&state.by_lookup, &state.by_grammar, &state.by_model},
                [](const Guesses* a, const Guesses* b) { return expected_hits(*a) < expected_hits(*b); });
  Outlook with_draft = outlook;
  size_t length = 0;
  for (double chance = 1; length < best.size(); ++length) {
    chance *= best[length].odds->chance();
    if (!pays(with_draft, chance, token_cost(chance))) break;
    with_draft.add(chance, token_cost(chance));
  }
  if (static_cast<int>(length) < limits_of(job).least) return {};
  outlook = with_draft;
  return std::span(best).first(length);
}

bool Speculator::add_drafts(Batcher& batch) {
  jobs_.clear();
  Outlook outlook{static_cast<double>(batch.tokens()), cost_.of_step(batch.tokens())};
  for (size_t input = 0; input < batch.inputs().size(); ++input) {
    Job& job = batch.job(input);
    DraftState& state = job.drafts;
    outlook.tokens -=
        std::min<int>(state.unsettled, static_cast<int>(batch.inputs()[input].tokens.size()) - 1);
    state.room = state.unsettled > kMostUnsettled
                     ? 0
                     : std::min({limits_of(job).most, kMaxDraftTokens, batch.room_for_draft(input)});
    if (state.room <= 0) continue;
    learn(job);
    guess_from_text(job);
    jobs_.push_back(&job);
  }
  if (jobs_.empty()) return false;
  if (drafter_ != nullptr) guess_by_network(outlook);

  int slots = context_.pools().has_blocks() ? context_.plan().draft_slots : INT_MAX;
  for (size_t input = 0; input < batch.inputs().size() && slots > 0; ++input) {
    Job& job = batch.job(input);
    if (job.drafts.room <= 0) continue;
    const std::span<const Guess> draft = choose_draft(job, outlook);
    const size_t length = std::min<size_t>(draft.size(), batch.room_for_draft(input));
    if (length == 0) continue;
    std::vector<Token>& tokens = job.drafts.step_tokens;
    tokens.assign(batch.inputs()[input].tokens.begin(), batch.inputs()[input].tokens.end());
    for (const Guess& guess : draft.first(length)) tokens.push_back(guess.token);
    batch.extend(input, tokens);
    --slots;
  }
  return true;
}

bool Speculator::run_step(const Batcher& batch, std::span<float> output) {
  const Stopwatch watch;
  const bool is_whole =
      next_n_ && batch.pass() == PassId::kLogits
          ? next_n_->run_step(batch, output)
          : context_.run_step(batch.inputs(), batch.pass(), output, [&] { return batch.is_abandoned(); });
  if (is_whole && batch.has_only_streams()) cost_.note_step(batch.tokens(), watch.seconds());
  return is_whole;
}

void Speculator::finish_step(const Batcher& batch) {
  if (next_n_ && batch.pass() == PassId::kLogits) next_n_->follow(batch);
}

void Speculator::release(Job& job) {
  DraftState& state = job.drafts;
  for (Guesses* guesses : {&state.by_lookup, &state.by_grammar, &state.by_model}) guesses->clear();
  state.unsettled = 0;
  if (drafter_ != nullptr) drafter_->release(job);
}

}  // namespace suri
