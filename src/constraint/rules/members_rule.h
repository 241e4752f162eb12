#pragma once

#include "constraint/limits.h"
#include "constraint/rules/rule.h"

namespace suri::constraint {

// What stands around and between the members of an object or an array.
struct Punctuation {
  RuleId open;
  RuleId first;  // before the first member
  RuleId next;   // before each later one
  RuleId close;
};

struct Member {
  RuleId key;
  RuleId value = kNoRule;
  bool is_required = false;
  std::vector<int> needs;  // all the members that must come if this one does, however indirectly
};

struct Members {
  std::vector<Member> named;   // each comes at most once; the needs of a required one are required
  std::vector<Member> others;  // whose keys are texts from an endless or a large set
  uint32_t least = 0;
  uint32_t most = kUnbounded;
  uint32_t distinct = 0;  // among this many first members, no key of the others repeats
};

// The properties of an object in any order, or the items of an array that must all differ.
class MembersRule final : public Rule {
 public:
  MembersRule(Members members, Punctuation punctuation, RuleId assign)
      : members_(std::move(members)), punctuation_(punctuation), assign_(assign) {}

  void expand(const Place& place, Notes& notes, Moves& moves) const override;
  Place resume(const Place& then, const Place& end, Notes& notes) const override;

 private:
  class Tally;

  Members members_;
  Punctuation punctuation_;
  RuleId assign_;  // between a key and its value
};

}  // namespace suri::constraint
