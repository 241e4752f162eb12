#pragma once

#include "constraint/schema/terms.h"

// The operations of sets. They throw LimitError past kMaxAlternatives.
namespace suri::constraint {

Values intersect(Terms& terms, const Values& a, const Values& b);
void unite(Values& values, const Values& more);

// Some differences have no shape, such as "an object with some key that matches a pattern". They are left
// out, and the result then names `cause`. So is a whole type of which `b` itself leaves something out.
Values subtract(Terms& terms, const Values& a, const Values& b, const Omission& cause);

}  // namespace suri::constraint
