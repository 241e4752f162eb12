#pragma once

#include <array>
#include <optional>
#include <string_view>
#include <vector>

#include "base/types.h"
#include "constraint/interner.h"

// A grammar is made of rules that call each other. Each is an automaton whose states are worked out on
// demand, so a rule can count, or remember which properties it has seen, without being written out.
namespace suri::constraint {

using RuleId = int32_t;
inline constexpr RuleId kNoRule = -1;

// A state of a rule, which alone knows what the numbers mean. It starts as zeros, with the call's argument
// last.
using Place = std::array<uint32_t, 5>;

// Holds what does not fit in a place, under a number. The empty text has the number 0.
class Notes {
 public:
  Notes() { keep({}); }

  uint32_t keep(std::string_view text) { return texts_.number(text); }
  // Lives until the next call of `keep`.
  std::string_view operator[](uint32_t id) const { return {texts_[id].data(), texts_[id].size()}; }
  size_t bytes() const { return texts_.bytes(); }

 private:
  Interner<char> texts_;
};

struct Call {
  RuleId rule;
  std::optional<Place> then;  // without it, the caller ends when the rule does
  uint32_t argument = 0;
};

struct TokenChoice {
  enum class Kind { kOnly, kAllBut, kControl };

  Kind kind;
  Token token = 0;
};

struct TokenMove {
  TokenChoice choice;
  Place then;
};

// What can happen at a place.
struct Moves {
  bool ends = false;
  bool reads = false;  // some byte
  std::vector<Place> skips;
  std::vector<Call> calls;
  std::vector<TokenMove> tokens;
  std::optional<size_t> remainder;  // one of the grammar's, which the text goes on with
};

// Says that the tokens of plain characters that a place takes are those that `simpler` takes, up to a length.
struct PlainView {
  std::optional<Place> simpler;  // without it, all of them
  uint32_t most_characters;
  bool refuses_controls;  // and so every token that goes on to one
};

// Every place that a rule reaches must have a way to the rule's end, or a reply could get stuck.
class Rule {
 public:
  virtual ~Rule() = default;

  virtual void expand(const Place& place, Notes& notes, Moves& moves) const = 0;

  // Moves the place on, or returns false.
  virtual bool read(Place& /*place*/, uint8_t /*byte*/, Notes& /*notes*/) const { return false; }

  // Where to go on after a call, given the call's `then` and the place at which the called rule ended.
  virtual Place resume(const Place& then, const Place& /*end*/, Notes& /*notes*/) const { return then; }

  virtual std::optional<PlainView> plain_view(const Place& /*place*/, uint32_t /*longest_token*/) const {
    return std::nullopt;
  }
};

}  // namespace suri::constraint
