#pragma once

#include "constraint/constraint.h"
#include "protocol/fields.h"

namespace suri {

// From `grammar`, `json_schema`, `regex`, or the format of any of the protocols; at most one of them.
// Without any it is `usual`, which an empty grammar turns off.
std::optional<Constraint> read_constraint(Fields& body, const std::optional<Constraint>& usual);

}  // namespace suri
