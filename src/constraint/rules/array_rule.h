#pragma once

#include "constraint/rules/members_rule.h"

namespace suri::constraint {

// The values that can stand at one index. Either may be kNoRule.
struct ItemRules {
  RuleId uncounted;
  RuleId counted = kNoRule;  // towards the items that the array must contain
};

struct Items {
  std::vector<ItemRules> by_index;  // the last stands for all further ones
  uint32_t least = 0;
  uint32_t most = kUnbounded;
  uint32_t least_counted = 0;
  uint32_t most_counted = kUnbounded;

  const ItemRules& at(uint64_t index) const {
    return by_index[std::min<uint64_t>(index, by_index.size() - 1)];
  }

  // Whether an array of `length` items, `counted` of them counted, can be completed.
  bool can_end(uint64_t length, uint64_t counted) const;
};

class ArrayRule final : public Rule {
 public:
  ArrayRule(Items items, Punctuation punctuation) : items_(std::move(items)), punctuation_(punctuation) {}

  void expand(const Place& place, Notes& notes, Moves& moves) const override;

 private:
  Items items_;
  Punctuation punctuation_;
};

}  // namespace suri::constraint
