#pragma once

#include "constraint/grammar.h"
#include "constraint/limits.h"

namespace suri::constraint {

// A grammar as a deterministic automaton over bytes, whose states are made when they are first reached.
//
// A state is the set of all readings of the text so far, as in an Earley parser, so ambiguity and left
// recursion are fine. Equal sets are one state. That is what lets steps and masks be remembered.
class Automaton {
 public:
  using State = uint32_t;
  static constexpr State kDead = 0;

  struct View {
    State simpler;  // kDead stands for every token
    uint32_t most_characters;
    bool refuses_controls;
  };

  explicit Automaton(const Grammar& grammar);

  State start() { return start_of(grammar_.root); }
  State start_of(RuleId rule);
  State start_of(const Grammar::Remainder& remainder);
  bool can_end(State state) const { return infos_[state].can_end; }
  size_t bytes() const;

  // Counts work, in steps of about 5 ns. Throws LimitError once there was too much since `renew_budget`.
  void spend(size_t steps);
  void renew_budget() { budget_ = kMaxMatchSteps; }

  State next(State state, uint8_t byte) {
    const State known = steps_[infos_[state].first_step + byte];
    return known != kUnknown ? known : learn(state, byte);
  }

  // The same without remembering the steps, for a text that is read once.
  State after(State state, std::string_view bytes);

  // The edges that take whole tokens.
  std::vector<TokenChoice> token_choices(State state);
  State after_token(State state, Token token, bool is_control);

  State either(State a, State b);

  // Lists the readings that have a plain view, and returns the state of the others.
  State split_plain(State state, uint32_t longest_token, std::vector<View>& views);

 private:
  static constexpr State kUnknown = UINT32_MAX;
  // Origins other than those in `origins_`.
  static constexpr uint32_t kTop = UINT32_MAX;       // the text ends with the rule
  static constexpr uint32_t kHere = UINT32_MAX - 1;  // the set that is being made, or that holds this reading

  // NOLINTBEGIN(modernize-use-nullptr): clang-tidy 14 misreads a defaulted <=>
  struct Callee {
    RuleId rule;
    uint32_t argument;

    auto operator<=>(const Callee&) const = default;
  };

  // A place in a rule. When the rule ends, those in `origin` that wait for `callee` go on.
  struct Reading {
    RuleId rule;
    Place place;
    uint32_t origin;
    Callee callee;

    auto operator<=>(const Reading&) const = default;
  };

  struct Waiter {
    Callee callee;
    Reading then;

    auto operator<=>(const Waiter&) const = default;
  };

  // NOLINTEND(modernize-use-nullptr)

  struct Info {
    uint32_t first_step = 0;  // a state that has taken no step shares a row of kUnknown
    bool can_end = false;
  };

  State learn(State state, uint8_t byte);
  State step(State state, uint8_t byte);
  const Moves& moves_of(const Reading& reading);
  State close();
  void follow_call(const Reading& caller, const Call& call);
  void follow_end(const Reading& reading);
  void resume(const Waiter& waiter, uint32_t origin, const Place& end);
  State number(std::vector<Reading>& readings);

  const Grammar& grammar_;
  Notes notes_;
  Interner<Reading> states_;  // each sorted; a reading of kNoRule says that the text may end
  Interner<Waiter> origins_;  // each sorted
  std::vector<Info> infos_;
  std::vector<State> steps_;
  std::vector<State> remainders_;
  int64_t budget_ = kMaxMatchSteps;

  // Neighbouring bytes often lead to the same readings.
  std::vector<Reading> last_seeds_;
  State last_result_ = kDead;

  // While a state is made.
  std::vector<Reading> work_;
  std::vector<Reading> kept_;
  std::vector<Waiter> waiters_;
  std::vector<Callee> ended_here_;
  Interner<Reading> seen_;
  Moves moves_;
};

}  // namespace suri::constraint
