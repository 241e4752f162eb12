#pragma once

#include <memory>

#include "base/json.h"
#include "constraint/grammar.h"
#include "constraint/schema/notation.h"

namespace suri {

// A JSON Schema, which is read as far as it is needed. The methods throw UnsupportedError for what cannot be
// enforced, FormatError and LimitError, each with the keyword and its path.
class Schema {
 public:
  // `name` is the file or the field that messages name. The JSON must outlive it.
  Schema(const Json& json, std::string name);
  ~Schema();

  // Both add rules, and return the one for the valid values.
  Grammar::RuleId add_json(Grammar& grammar);
  // Only objects, and only with declared properties unless the schema mentions others.
  Grammar::RuleId add_arguments(Grammar& grammar, const Notation& notation);

  // For a notation in which a string looks like any other value.
  bool property_takes_strings(const std::string& name);
  bool property_takes_only_strings(const std::string& name);
  bool property_takes(const std::string& name, const Json& value);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace suri
