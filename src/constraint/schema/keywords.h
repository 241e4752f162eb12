#pragma once

#include "constraint/schema/terms.h"

namespace suri::constraint {

// Whether an object has a keyword that may rule out a value.
bool has_keywords(const Json& schema);
bool is_only_reference(const Json& schema, const Document& document);

Values read_keywords(Terms& terms, const Site& site);
Values read_constants(Terms& terms, std::span<const Json> constants, const std::string& path);

}  // namespace suri::constraint
