// The keywords that concern one type only.

#include "base/log.h"
#include "constraint/languages/pattern.h"
#include "constraint/schema/formats.h"
#include "constraint/schema/subschema.h"

namespace suri::constraint {
namespace {

using JsonType = Json::value_t;

// The `unevaluated` keywords are the same as their plain kin unless another subschema sees the value too.
Term rest_term(const Subschema& schema, std::string_view plain, std::string_view unevaluated) {
  const Term rest = schema.term(unevaluated);
  if (schema.find(plain) != nullptr || rest == kAnything) return schema.term(plain);
  for (const char* other : {"$ref", "allOf", "anyOf", "oneOf", "if", "dependentSchemas", "contains"}) {
    if (schema.find(other) != nullptr)
      schema.terms.document().refuse(schema.site.path, unevaluated,
                                     fmt::format("it cannot be enforced beside {}", other));
  }
  return rest;
}

// Splits the other properties by each pattern, so that every part has one term.
void read_pattern_properties(const Subschema& schema, Objects& objects) {
  struct Part {
    Language names;
    std::optional<Term> value;
  };
  std::vector<Part> parts = {{Language::anything()}};
  schema.for_each("patternProperties", JsonType::object, [&](const std::string& pattern, const Site& site) {
    const Language matching = compile_pattern(pattern, Match::kAnywhere);
    const Term value = schema.terms.of_schema(site);
    for (auto& [name, property] : objects.properties) {
      if (matching.contains(name)) property.value = schema.terms.both(property.value, value);
    }
    for (const Part& part : std::exchange(parts, {})) {
      schema.terms.spend(size_t{20} *
                         (part.names.size() + matching.size()));  // patterns that overlap multiply
      parts.push_back({part.names & matching, schema.terms.both(part.value.value_or(kAnything), value)});
      parts.push_back({part.names - matching, part.value});
    }
    std::erase_if(parts, [](const Part& part) { return part.names.empty(); });
  });
  const Term additional = rest_term(schema, "additionalProperties", "unevaluatedProperties");
  objects.others.clear();
  for (const Part& part : parts) {
    if (part.value.value_or(additional) != kNothing)
      objects.others.push_back({{part.names}, part.value.value_or(additional)});
  }
}

void restrict_names(const Subschema& schema, Objects& objects) {
  const Values& names = schema.terms.values(schema.term("propertyNames"));
  if (const auto& omission = names.omissions[kStringOmission])
    schema.terms.document().refuse(omission->path, omission->keyword);
  for (auto& [name, property] : objects.properties) {
    if (std::ranges::none_of(names.strings,
                             [&key = name](const Texts& texts) { return texts.contains(key); }))
      property.value = kNothing;
  }
  for (const OtherProperties& other : std::exchange(objects.others, {})) {
    for (const Texts& texts : names.strings) {
      if (Texts both = other.names & texts; !both.empty())
        objects.others.push_back({std::move(both), other.value});
    }
  }
}

void read_needs(const Subschema& schema, std::string_view keyword, Objects& objects) {
  schema.for_each(keyword, JsonType::object, [&](const std::string& name, const Site& site) {
    if (keyword == "dependencies" && (site.json->is_object() || site.json->is_boolean())) return;
    for (const Json& needed : *site.json) {  // in draft 3, a lone string
      objects.list(expect_string(needed));
      objects.list(name).needs.insert(expect_string(needed));
    }
  });
}

}  // namespace

Numbers read_numbers(const Subschema& schema, bool& is_exact) {
  Numbers numbers;
  // For the upper bounds, everything is mirrored.
  const auto read_least = [&](const char* inclusive, const char* exclusive, int sign) {
    Units least = -kEndless;
    const auto raise = [&](const Json& bound, bool is_excluded) {
      const RoundedUnits units = units_of(bound);
      const Units lowest = std::max(sign * units.down, sign * units.up);
      is_exact &= units.is_exact();
      least = std::max({least, 1 - kEndless, is_excluded && units.is_exact() ? next_above(lowest) : lowest});
    };
    const Json* flag = schema.find(exclusive);  // in draft 4, a boolean
    schema.with(inclusive, [&](const Json& bound) { raise(bound, flag != nullptr && *flag == true); });
    if (flag != nullptr && !flag->is_boolean())
      schema.with(exclusive, [&](const Json& bound) { raise(bound, true); });
    return sign * least;
  };
  numbers.least = read_least("minimum", "exclusiveMinimum", 1);
  numbers.most = read_least("maximum", "exclusiveMaximum", -1);
  for (const char* keyword : {"multipleOf", "divisibleBy"}) {
    schema.with(keyword, [&](const Json& value) {
      const RoundedUnits step = units_of(value);
      if (step.up <= 0) throw FormatError("expected a number above 0, not {}", value.dump());
      if (!step.is_exact())
        throw UnsupportedError("a step must have at most {} decimals and be below 10^19", kUnitDigits);
      numbers = numbers & Numbers{.step = step.up, .spelled_whole = step.up % kOne == 0};
    });
  }
  return numbers;
}

Texts read_strings(const Subschema& schema) {
  Texts texts{.least = schema.count("minLength", 0), .most = schema.count("maxLength", kUnbounded)};
  schema.with("pattern",
              [&](const Json& pattern) { texts = texts & texts_with_match(expect_string(pattern)); });
  schema.with("format", [&](const Json& name) {
    if (const std::optional<Texts> format = texts_of_format(expect_string(name))) {
      texts = texts & *format;
    } else {
      log(LogLevel::kWarning,
          fmt::format("{}: format at {}: {} is no known format, so any string will do",
                      schema.terms.document().name(), quote(schema.site.path), quote(expect_string(name))));
    }
  });
  return texts;
}

Arrays read_arrays(const Subschema& schema) {
  Arrays arrays{{}, schema.count("minItems", 0), schema.count("maxItems", kUnbounded)};
  const bool lists_items = schema.find("items") != nullptr && schema.find("items")->is_array() &&
                           schema.find("prefixItems") == nullptr;  // before 2020
  schema.for_each(lists_items ? "items" : "prefixItems", JsonType::array,
                  [&](const std::string& /*index*/, const Site& site) {
                    arrays.items.push_back(schema.terms.of_schema(site));
                  });
  arrays.items.push_back(rest_term(schema, lists_items ? "additionalItems" : "items", "unevaluatedItems"));
  if (schema.find("contains") != nullptr)
    arrays.contains = {schema.term("contains"), schema.count("minContains", 1),
                       schema.count("maxContains", kUnbounded)};
  schema.with("uniqueItems",
              [&](const Json& flag) { arrays.is_unique = expect(flag, JsonType::boolean) == true; });
  return arrays;
}

Objects read_objects(const Subschema& schema) {
  Objects objects{.least = schema.count("minProperties", 0),
                  .most = schema.count("maxProperties", kUnbounded)};
  schema.for_each("properties", JsonType::object, [&](const std::string& name, const Site& site) {
    const auto flag = site.json->find("required");  // in draft 3, a boolean
    objects.properties[name] = {schema.terms.of_schema(site), flag != site.json->end() && *flag == true};
  });
  objects.declares_properties = !objects.properties.empty();
  for (const char* keyword :
       {"additionalProperties", "patternProperties", "unevaluatedProperties", "propertyNames"})
    objects.mentions_others |= schema.find(keyword) != nullptr;
  read_pattern_properties(schema, objects);
  schema.with("propertyNames", [&](const Json& /*names*/) { restrict_names(schema, objects); });
  schema.with("required", [&](const Json& names) {
    if (names.is_boolean()) return;
    for (const Json& name : expect(names, JsonType::array))
      objects.list(expect_string(name)).is_required = true;
  });
  read_needs(schema, "dependentRequired", objects);
  read_needs(schema, "dependencies", objects);
  return objects;
}

}  // namespace suri::constraint
