#pragma once

#include "constraint/constraint.h"
#include "server/fields.h"

namespace suri::server {

// From `grammar`, `json_schema`, `regex`, or the format of any of the protocols; at most one of them.
// Without any it is `usual`, which an empty grammar turns off.
std::optional<Constraint> read_constraint(Fields& body, const std::optional<Constraint>& usual);

}  // namespace suri::server
