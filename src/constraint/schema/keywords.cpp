// The keywords that choose types and combine subschemas.

#include "constraint/schema/keywords.h"

#include "constraint/compile_budget.h"
#include "constraint/schema/algebra.h"
#include "constraint/schema/subschema.h"

namespace suri::constraint {
namespace {

bool is_keyword(std::string_view key) {
  static const std::set<std::string_view> keywords = {"$ref",
                                                      "$dynamicRef",
                                                      "$recursiveRef",
                                                      "type",
                                                      "enum",
                                                      "const",
                                                      "allOf",
                                                      "anyOf",
                                                      "oneOf",
                                                      "not",
                                                      "if",
                                                      "extends",
                                                      "disallow",
                                                      "minimum",
                                                      "maximum",
                                                      "exclusiveMinimum",
                                                      "exclusiveMaximum",
                                                      "multipleOf",
                                                      "divisibleBy",
                                                      "minLength",
                                                      "maxLength",
                                                      "pattern",
                                                      "format",
                                                      "items",
                                                      "prefixItems",
                                                      "minItems",
                                                      "maxItems",
                                                      "contains",
                                                      "uniqueItems",
                                                      "unevaluatedItems",
                                                      "properties",
                                                      "patternProperties",
                                                      "additionalProperties",
                                                      "unevaluatedProperties",
                                                      "propertyNames",
                                                      "required",
                                                      "minProperties",
                                                      "maxProperties",
                                                      "dependencies",
                                                      "dependentRequired",
                                                      "dependentSchemas"};
  return keywords.contains(key);
}

size_t count_keywords(const Json& schema) {
  CompileBudget::spend(16 * schema.size());
  return std::ranges::count_if(schema.get_ref<const Json::object_t&>(),
                               [](const auto& member) { return is_keyword(member.first); });
}

Values values_of_type(const std::string& name) {
  if (name == "null") return {.has_null = true};
  if (name == "boolean") return {.has_false = true, .has_true = true};
  if (name == "integer") return {.numbers = {{.step = kOne, .spelled_whole = true}}};
  if (name == "number") return {.numbers = {{}}};
  if (name == "string") return {.strings = {{}}};
  if (name == "array") return {.arrays = {{}}};
  if (name == "object") return {.objects = {{}}};
  if (name == "any") return Values::anything();
  throw FormatError("{} is no type", quote(name));
}

class KeywordReader {
 public:
  KeywordReader(Terms& terms, const Site& site) : schema_(terms, site), terms_(terms), site_(site) {}

  Values read() {
    for (const char* keyword : {"$dynamicRef", "$recursiveRef", "disallow"}) {
      if (schema_.find(keyword) != nullptr) terms_.document().refuse(site_.path, keyword);
    }
    read_types();
    schema_.with("$ref",
                 [&](const Json& reference) { require(of(terms_.document().resolve(site_, reference))); });
    for_each_branch("allOf", [&](const Site& branch) { require(of(branch)); });
    const Json* parents = schema_.find("extends");  // draft 3's allOf
    if (parents != nullptr && parents->is_object()) require(terms_.values(schema_.term("extends")));
    if (parents != nullptr && parents->is_array())
      for_each_branch("extends", [&](const Site& branch) { require(of(branch)); });
    schema_.with("anyOf", [&](const Json& /*branches*/) { choose("anyOf", false); });
    schema_.with("oneOf", [&](const Json& branches) { choose("oneOf", !are_distinct_constants(branches)); });
    read_dependent_schemas("dependentSchemas");
    read_dependent_schemas("dependencies");
    schema_.with("if", [&](const Json& /*condition*/) { read_condition(); });
    schema_.with("not", [&](const Json& /*negated*/) {
      values_ = subtract(terms_, values_, terms_.values(schema_.term("not")), {site_.path, "not"});
    });
    return std::move(values_);
  }

 private:
  const Values& of(const Site& site) { return terms_.values(terms_.of_schema(site)); }
  void require(const Values& values) { values_ = intersect(terms_, values_, values); }

  template <class Body>
  void for_each_branch(std::string_view keyword, Body body) {
    schema_.for_each(keyword, Json::value_t::array,
                     [&](const std::string& /*index*/, const Site& branch) { body(branch); });
  }

  // The keywords of a type that is ruled out are not read, so they cannot be a reason to refuse.
  void read_types() {
    schema_.with("type", [&](const Json& names) {
      values_ = {};
      if (!names.is_array()) expect_string(names);
      for (const Json& name : names) unite(values_, values_of_type(expect_string(name)));
    });
    Values shaped{true, true, true};
    bool is_exact = true;
    if (!values_.numbers.empty()) shaped.numbers = {read_numbers(schema_, is_exact)};
    if (!values_.strings.empty()) shaped.strings = {read_strings(schema_)};
    if (!values_.arrays.empty()) shaped.arrays = {read_arrays(schema_)};
    if (!values_.objects.empty()) shaped.objects = {read_objects(schema_)};
    if (!is_exact)
      shaped.omissions[kNumberOmission] = {site_.path, "minimum or maximum (past 20 digits or 18 decimals)"};
    std::erase_if(shaped.numbers, [](const Numbers& numbers) { return numbers.empty(); });
    std::erase_if(shaped.strings, [](const Texts& texts) { return texts.empty(); });
    require(shaped);
    schema_.with("const", [&](const Json& value) {
      require(read_constants(terms_, {&value, 1}, site_.path));
    });
    schema_.with("enum", [&](const Json& list) {
      require(read_constants(terms_, expect(list, Json::value_t::array).get_ref<const Json::array_t&>(),
                             site_.path));
    });
  }

  // A long list of titled constants is common, and needs no comparing in pairs.
  static bool are_distinct_constants(const Json& branches) {
    std::set<std::string> seen;
    return std::ranges::all_of(branches, [&](const Json& branch) {
      const auto value = branch.find("const");
      return value != branch.end() && !branch.contains("$ref") &&
             (value->is_string() || value->is_number_integer()) && seen.insert(value->dump()).second;
    });
  }

  // A property that tells the branches apart often has a default, and so is not required. To keep objects
  // without
  // it from matching two branches would take alternatives by the thousand, so it is always written.
  void require_tag(const std::vector<const Values*>& branches) {
    std::vector<const Objects*> shapes;
    for (const Values* branch : branches) {
      for (const Objects& objects : branch->objects) shapes.push_back(&objects);
    }
    if (shapes.size() < 3 || values_.objects.empty()) return;
    for (const auto& entry : shapes[0]->properties) {
      const std::string& name = entry.first;
      const auto declares = [&](const Objects* objects) {
        return objects->properties.contains(name) && objects->value_of(name) != kNothing;
      };
      bool is_tag = std::ranges::all_of(shapes, declares);
      for (size_t first = 0; first < shapes.size(); ++first) {
        for (size_t second = 0; is_tag && second < first; ++second)
          is_tag = terms_.is_surely_empty(
              terms_.both(shapes[first]->value_of(name), shapes[second]->value_of(name)));
      }
      if (!is_tag) continue;
      const auto requires_tag = [&](const Objects* objects) {
        return objects->properties.at(name).is_required;
      };
      if (std::ranges::all_of(shapes, requires_tag)) return;
      for (Objects& objects : values_.objects) {
        if (!std::exchange(objects.list(name).is_required, true))
          values_.omissions[kObjectOmission] = {site_.path, "oneOf"};
      }
      return;
    }
  }

  void choose(const char* keyword, bool is_exclusive) {
    std::vector<const Values*> branches;
    for_each_branch(keyword, [&](const Site& branch) { branches.push_back(&of(branch)); });
    if (is_exclusive) require_tag(branches);
    Values chosen;
    for (size_t index = 0; index < branches.size(); ++index) {
      Values branch = intersect(terms_, values_, *branches[index]);
      for (size_t other = 0; is_exclusive && other < branches.size(); ++other) {
        if (other != index) branch = subtract(terms_, branch, *branches[other], {site_.path, keyword});
      }
      unite(chosen, branch);
    }
    values_ = std::move(chosen);
  }

  void branch_on(const Values& condition, const Values& then, const Values& otherwise, const char* keyword) {
    const Values failing = subtract(terms_, values_, condition, {site_.path, keyword});
    require(condition);
    require(then);
    unite(values_, intersect(terms_, failing, otherwise));
  }

  void read_condition() {
    const Term then = schema_.term("then");
    const Term otherwise = schema_.term("else");
    if (then != kAnything || otherwise != kAnything)
      branch_on(terms_.values(schema_.term("if")), terms_.values(then), terms_.values(otherwise), "if");
  }

  void read_dependent_schemas(const char* keyword) {
    schema_.for_each(keyword, Json::value_t::object, [&](const std::string& name, const Site& site) {
      if (keyword == std::string_view("dependencies") && !site.json->is_object() && !site.json->is_boolean())
        return;
      Values present{.objects = {{}}};
      present.objects[0].list(name).is_required = true;
      branch_on(present, of(site), Values::anything(), keyword);
    });
  }

  const Subschema schema_;
  Terms& terms_;
  const Site& site_;
  Values values_ = Values::anything();
};

}  // namespace

bool has_keywords(const Json& schema) { return count_keywords(schema) > 0; }

bool is_only_reference(const Json& schema, const Document& document) {
  CompileBudget::spend(schema.size());
  return schema.contains("$ref") && (document.references_stand_alone() || count_keywords(schema) == 1);
}

Values read_keywords(Terms& terms, const Site& site) {
  if (!site.json->is_object())
    throw FormatError("expected an object or a boolean, not {}", site.json->type_name());
  return KeywordReader(terms, site).read();
}

Values read_constants(Terms& terms, std::span<const Json> constants, const std::string& path) {
  Values values;
  std::vector<std::string> words;
  for (const Json& constant : constants) {
    if (constant.is_null()) values.has_null = true;
    if (constant.is_boolean()) (constant == true ? values.has_true : values.has_false) = true;
    if (constant.is_string()) words.push_back(constant.get<std::string>());
    if (constant.is_number()) {
      const RoundedUnits units = units_of(constant);
      if (units.is_exact())
        values.numbers.push_back(
            {units.up, units.up, constant.is_number_integer() ? kOne : 1, constant.is_number_integer()});
      if (!units.is_exact())
        values.omissions[kNumberOmission] = {path, "const or enum (past 20 digits or 18 decimals)"};
    }
    if (constant.is_array()) {
      const auto length = static_cast<uint32_t>(constant.size());
      Arrays& arrays = values.arrays.emplace_back(Arrays{{}, length, length});
      for (const Json& item : constant) arrays.items.push_back(terms.of_constant(item, path));
      arrays.items.push_back(kNothing);
    }
    if (constant.is_object()) {
      Objects& objects = values.objects.emplace_back(Objects{.others = {}});
      for (const auto& [name, value] : constant.items())
        objects.properties[name] = {terms.of_constant(value, path), true};
    }
  }
  if (!words.empty()) values.strings.push_back({Language::of_words(std::move(words))});
  return values;
}

}  // namespace suri::constraint
