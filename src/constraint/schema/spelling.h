#pragma once

#include "constraint/grammar.h"
#include "constraint/schema/notation.h"
#include "constraint/schema/survey.h"

namespace suri::constraint {

// Adds the rules for the values of a survey, and returns that of its root.
RuleId add_spelling(Grammar& grammar, const Terms& terms, const Survey& survey, const Notation& notation);

}  // namespace suri::constraint
