#include "constraint/schema/subschema.h"

#include <cmath>

namespace suri::constraint {

const Json& expect(const Json& value, Json::value_t type) {
  if (value.type() != type)
    throw FormatError("expected {}, not {}", Json(type).type_name(), value.type_name());
  return value;
}

const std::string& expect_string(const Json& value) {
  return expect(value, Json::value_t::string).get_ref<const std::string&>();
}

RoundedUnits units_of(const Json& number) {
  if (!number.is_number()) throw FormatError("expected number, not {}", number.type_name());
  if (number.is_number_float()) return to_units(number.get<double>());
  const Units units =
      (number.is_number_unsigned() ? Units{number.get<uint64_t>()} : Units{number.get<int64_t>()}) * kOne;
  return {units, units};
}

const Json* Subschema::find(std::string_view keyword) const {
  for (const auto& [key, value] : site.json->get_ref<const Json::object_t&>()) {
    if (key == keyword)
      return value.is_null() && (keyword == "required" || keyword == "properties") ? nullptr : &value;
  }
  return nullptr;
}

void Subschema::with(std::string_view keyword, const std::function<void(const Json&)>& body) const {
  if (const Json* value = find(keyword)) terms.document().locate(site.path, keyword, [&] { body(*value); });
}

void Subschema::for_each(std::string_view keyword, Json::value_t type,
                         const std::function<void(const std::string&, const Site&)>& body) const {
  with(keyword, [&](const Json& members) {
    const Site parent = terms.document().child(site, keyword, expect(members, type));
    for (const auto& [key, value] : members.items()) body(key, terms.document().child(parent, key, value));
  });
}

Term Subschema::term(std::string_view keyword, Term absent) const {
  with(keyword,
       [&](const Json& value) { absent = terms.of_schema(terms.document().child(site, keyword, value)); });
  return absent;
}

uint32_t Subschema::count(std::string_view keyword, uint32_t absent) const {
  with(keyword, [&](const Json& value) {
    const RoundedUnits units = units_of(value);
    if (units.down < 0 || units.down % kOne != 0)
      throw FormatError("expected a whole number from 0 up, not {}", value.dump());
    // No text gets near such a size, so as an upper bound it is none.
    constexpr Units kHuge = INT32_MAX;
    absent = units.down / kOne < kHuge ? static_cast<uint32_t>(units.down / kOne)
             : absent == kUnbounded    ? kUnbounded
                                       : INT32_MAX;
  });
  return absent;
}

}  // namespace suri::constraint
