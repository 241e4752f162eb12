#pragma once

#include <functional>

#include "constraint/rules/array_rule.h"
#include "constraint/schema/terms.h"

namespace suri::constraint {

// Finds which of the terms below some values have a value at all, and strips those of what has none. Then no
// alternative, property or item is begun that cannot be ended.
class Survey {
 public:
  // With `closes_objects`, one that declares properties takes no others unless it mentions them.
  Survey(Terms& terms, const Values& root, Term root_term, bool closes_objects);

  // Their other properties have no listed names, and the needs of each property are complete.
  const Values& root() const { return root_; }
  const Values& values(Term term) const { return values_.at(term); }
  bool lives(Term term) const { return living_.contains(term); }

  // `rule_of` is asked only for terms that live.
  Items items_of(const Arrays& arrays, const std::function<RuleId(Term)>& rule_of) const;

 private:
  void prepare(Values& values, Term term, std::vector<Term>& nested) const;
  void separate_others(Objects& objects) const;
  bool can_exist(const Arrays& arrays) const;
  bool can_exist(const Objects& objects) const;
  bool can_have(const Objects& objects, const Property& property) const;
  void strip(Values& values) const;
  void refuse_lost_types(const Values& values) const;

  Terms& terms_;
  bool closes_objects_;
  Values root_;
  std::map<Term, Values> values_;
  std::set<Term> living_;
};

}  // namespace suri::constraint
