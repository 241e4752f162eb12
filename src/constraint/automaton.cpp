#include "constraint/automaton.h"

#include <algorithm>

#include "base/error.h"

namespace suri::constraint {
namespace {

constexpr size_t kStepsPerReading = 24;  // to follow, hash and sort it
constexpr size_t kCalleesPerStep = 4;    // to compare

}  // namespace

Automaton::Automaton(const Grammar& grammar) : grammar_(grammar), steps_(256, kUnknown) {
  steps_.reserve(size_t{256} * 2048);  // rows for a usual reply; untouched, they take no memory
  number(kept_);
  for (const Grammar::Remainder& remainder : grammar.remainders()) remainders_.push_back(start_of(remainder));
}

size_t Automaton::bytes() const {
  return notes_.bytes() + states_.bytes() + origins_.bytes() + sizeof(State) * steps_.size();
}

void Automaton::spend(size_t steps) {
  budget_ -= static_cast<int64_t>(steps);
  if (budget_ < 0)
    throw LimitError("the constraint takes more than the limit of {} steps for one token", kMaxMatchSteps);
}

Automaton::State Automaton::start_of(RuleId rule) {
  work_.assign(1, {rule, {}, kTop, {}});
  return close();
}

Automaton::State Automaton::start_of(const Grammar::Remainder& remainder) {
  const State start = start_of(remainder.rule);
  const State by_text = after(start, remainder.text);
  return either(by_text, remainder.token ? after_token(start, *remainder.token, false) : kDead);
}

Automaton::State Automaton::learn(State state, uint8_t byte) {
  if (infos_[state].first_step == 0) {
    if (steps_.size() >= 1 << 28)
      throw LimitError("the constraint needs more than 1 GiB of memory for one token");
    infos_[state].first_step = static_cast<uint32_t>(steps_.size());
    steps_.resize(steps_.size() + 256, kUnknown);
  }
  const State target = step(state, byte);
  return steps_[infos_[state].first_step + byte] = target;
}

Automaton::State Automaton::after(State state, std::string_view bytes) {
  for (const uint8_t byte : bytes) {
    budget_ = std::min(budget_ + kMatchStepsPerByte, kMaxMatchSteps);
    const State known = steps_[infos_[state].first_step + byte];
    state = known != kUnknown ? known : step(state, byte);
  }
  return state;
}

Automaton::State Automaton::step(State state, uint8_t byte) {
  spend(states_[state].size());
  work_.clear();
  for (const Reading& reading : states_[state]) {
    Place place = reading.place;
    if (reading.rule != kNoRule && grammar_.rule(reading.rule).read(place, byte, notes_)) {
      work_.push_back({reading.rule, place, reading.origin, reading.callee});
    }
  }
  if (work_.empty()) return kDead;
  if (work_ == last_seeds_) return last_result_;
  last_seeds_ = work_;
  return last_result_ = close();
}

const Moves& Automaton::moves_of(const Reading& reading) {
  moves_.ends = moves_.reads = false;
  moves_.skips.clear();
  moves_.calls.clear();
  moves_.tokens.clear();
  moves_.remainder.reset();
  if (reading.rule != kNoRule) grammar_.rule(reading.rule).expand(reading.place, notes_, moves_);
  return moves_;
}

// Follows everything from `work_` that reads nothing.
Automaton::State Automaton::close() {
  kept_.clear();
  waiters_.clear();
  ended_here_.clear();
  seen_.clear();
  spend(kStepsPerReading * work_.size());
  while (!work_.empty()) {
    const Reading reading = work_.back();
    work_.pop_back();
    if (!seen_.insert(reading)) continue;
    if (seen_.size() > kMaxReadings)
      throw LimitError("the constraint reads the text in more than {} ways", kMaxReadings);
    const size_t known = work_.size() + kept_.size();
    const Moves& moves = moves_of(reading);
    if (moves.reads || !moves.tokens.empty()) kept_.push_back(reading);
    for (const Place& place : moves.skips)
      work_.push_back({reading.rule, place, reading.origin, reading.callee});
    for (const Call& call : moves.calls) follow_call(reading, call);
    if (moves.ends) follow_end(reading);
    if (moves.remainder) std::ranges::copy(states_[remainders_[*moves.remainder]], std::back_inserter(kept_));
    spend(kStepsPerReading * (work_.size() + kept_.size() - known));
  }
  if (!waiters_.empty()) {
    std::ranges::sort(waiters_);
    const uint32_t origin = origins_.number(waiters_);
    for (Reading& reading : kept_) {
      if (reading.origin == kHere) reading.origin = origin;
    }
  }
  return number(kept_);
}

void Automaton::follow_call(const Reading& caller, const Call& call) {
  const Place start{0, 0, 0, 0, call.argument};
  if (!call.then) return work_.push_back({call.rule, start, caller.origin, caller.callee});
  const Callee callee{call.rule, call.argument};
  work_.push_back({call.rule, start, kHere, callee});
  waiters_.push_back({callee, {caller.rule, *call.then, caller.origin, caller.callee}});
  spend(ended_here_.size() / kCalleesPerStep);
  if (std::ranges::find(ended_here_, callee) != ended_here_.end()) resume(waiters_.back(), kHere, start);
}

void Automaton::follow_end(const Reading& reading) {
  if (reading.origin == kTop) return kept_.push_back({kNoRule});
  if (reading.origin != kHere) {
    const std::span<const Waiter> all = origins_[reading.origin];
    for (auto waiter = std::ranges::lower_bound(all, reading.callee, {}, &Waiter::callee);
         waiter != all.end() && waiter->callee == reading.callee; ++waiter) {
      resume(*waiter, reading.origin, reading.place);
    }
    return;
  }
  spend(ended_here_.size() / kCalleesPerStep);
  if (std::ranges::find(ended_here_, reading.callee) != ended_here_.end()) return;
  spend(waiters_.size() / kCalleesPerStep);
  ended_here_.push_back(reading.callee);
  for (const Waiter& waiter : waiters_) {
    if (waiter.callee == reading.callee) resume(waiter, kHere, reading.place);
  }
}

void Automaton::resume(const Waiter& waiter, uint32_t origin, const Place& end) {
  Reading then = waiter.then;
  then.place = grammar_.rule(then.rule).resume(then.place, end, notes_);
  if (then.origin == kHere) then.origin = origin;
  work_.push_back(then);
}

Automaton::State Automaton::number(std::vector<Reading>& readings) {
  std::ranges::sort(readings);
  readings.erase(std::unique(readings.begin(), readings.end()), readings.end());
  const State state = states_.number(readings);
  if (state == infos_.size()) infos_.push_back({.can_end = !readings.empty() && readings[0].rule == kNoRule});
  return state;
}

std::vector<TokenChoice> Automaton::token_choices(State state) {
  std::vector<TokenChoice> choices;
  for (const Reading& reading : states_[state]) {
    for (const TokenMove& move : moves_of(reading).tokens) choices.push_back(move.choice);
  }
  return choices;
}

Automaton::State Automaton::after_token(State state, Token token, bool is_control) {
  work_.clear();
  for (const Reading& reading : states_[state]) {
    for (const auto& [choice, then] : moves_of(reading).tokens) {
      const bool is_taken = choice.kind == TokenChoice::Kind::kControl
                                ? is_control
                                : (choice.token == token) == (choice.kind == TokenChoice::Kind::kOnly);
      if (is_taken) work_.push_back({reading.rule, then, reading.origin, reading.callee});
    }
  }
  return close();
}

Automaton::State Automaton::either(State a, State b) {
  if (a == kDead || b == kDead) return a + b;
  kept_.assign(states_[a].begin(), states_[a].end());
  kept_.insert(kept_.end(), states_[b].begin(), states_[b].end());
  return number(kept_);
}

Automaton::State Automaton::split_plain(State state, uint32_t longest_token, std::vector<View>& views) {
  work_.assign(states_[state].begin(), states_[state].end());
  std::erase_if(work_, [&](const Reading& reading) {
    const auto view = reading.rule == kNoRule
                          ? std::nullopt
                          : grammar_.rule(reading.rule).plain_view(reading.place, longest_token);
    if (!view) return false;
    kept_.clear();
    if (view->simpler) kept_.push_back({reading.rule, *view->simpler, kTop, {}});
    views.push_back({number(kept_), view->most_characters, view->refuses_controls});
    return true;
  });
  return number(work_);
}

}  // namespace suri::constraint
