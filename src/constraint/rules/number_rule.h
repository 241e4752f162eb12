#pragma once

#include "constraint/languages/numbers.h"
#include "constraint/rules/rule.h"

namespace suri::constraint {

// A JSON number from a set that is not empty.
class NumberRule final : public Rule {
 public:
  explicit NumberRule(const Numbers& numbers);

  void expand(const Place& place, Notes& notes, Moves& moves) const override;
  bool read(Place& place, uint8_t byte, Notes& notes) const override;

 private:
  Numbers numbers_;
  bool is_free_;  // only its spelling and its sign matter
};

}  // namespace suri::constraint
