#pragma once

#include <functional>
#include <nlohmann/json.hpp>

#include "constraint/schema/terms.h"

namespace suri::constraint {

// The keywords of one subschema, read so that an error names the keyword and the place.
class Subschema {
 public:
  Subschema(Terms& schema_terms, const Site& place) : terms(schema_terms), site(place) {}

  Terms& terms;
  const Site& site;

  // Some servers write null for `required` or `properties` when there are none.
  const Json* find(std::string_view keyword) const;

  // Calls `body(value)` if the keyword is there.
  void with(std::string_view keyword, const std::function<void(const Json&)>& body) const;

  // Calls `body(key, site)` for each member of the keyword's object or array, which `type` must be.
  void for_each(std::string_view keyword, Json::value_t type,
                const std::function<void(const std::string&, const Site&)>& body) const;

  // Each gives `absent` if the keyword is not there.
  Term term(std::string_view keyword, Term absent = kAnything) const;
  uint32_t count(std::string_view keyword, uint32_t absent) const;
};

// Throws FormatError unless the value has this type.
const Json& expect(const Json& value, Json::value_t type);
const std::string& expect_string(const Json& value);

// What the keywords of each type leave of that type. Some valid values are left out if `is_exact` turns
// false.
Numbers read_numbers(const Subschema& schema, bool& is_exact);
Texts read_strings(const Subschema& schema);
Arrays read_arrays(const Subschema& schema);
Objects read_objects(const Subschema& schema);

RoundedUnits units_of(const Json& number);

}  // namespace suri::constraint
