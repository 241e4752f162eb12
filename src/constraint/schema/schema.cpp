#include "constraint/schema/schema.h"

#include <nlohmann/json.hpp>

#include "constraint/schema/spelling.h"

namespace suri {

using constraint::Objects;
using constraint::Survey;
using constraint::Term;
using constraint::Values;

struct Schema::Parts {
  Parts(const Json& json, std::string name)
      : terms(json, std::move(name)), root(terms.of_schema(terms.document().root())) {}

  Grammar::RuleId add(Grammar& grammar, const Values& values, const Notation& notation, bool closes_objects) {
    const Survey survey(terms, values, root, closes_objects);
    if (survey.root().empty())
      throw FormatError("{}: no {} is valid under the schema", terms.document().name(),
                        closes_objects ? "object" : "value");
    return constraint::add_spelling(grammar, terms, survey, notation);
  }

  // Whether the test holds of the property's term in some alternative.
  bool any_property(const std::string& name, const std::function<bool(Term)>& test) {
    return std::ranges::any_of(terms.values(root).objects,
                               [&](const Objects& objects) { return test(objects.value_of(name)); });
  }

  constraint::Terms terms;
  Term root;
  std::deque<Json> constants;
};

Schema::Schema(const Json& json, std::string name) : parts_(std::make_unique<Parts>(json, std::move(name))) {}

Schema::~Schema() = default;

Grammar::RuleId Schema::add_json(Grammar& grammar) {
  return parts_->add(grammar, parts_->terms.values(parts_->root), kJsonNotation, false);
}

Grammar::RuleId Schema::add_arguments(Grammar& grammar, const Notation& notation) {
  const Values& all = parts_->terms.values(parts_->root);
  Values arguments{.objects = all.objects};
  arguments.omissions[constraint::kObjectOmission] = all.omissions[constraint::kObjectOmission];
  for (Objects& objects : arguments.objects) objects.declares_properties = true;
  return parts_->add(grammar, arguments, notation, true);
}

bool Schema::property_takes_strings(const std::string& name) {
  return parts_->any_property(name, [&](Term term) { return !parts_->terms.values(term).strings.empty(); });
}

bool Schema::property_takes_only_strings(const std::string& name) {
  return !parts_->any_property(name, [&](Term term) {
    Values others = parts_->terms.values(term);
    others.strings.clear();
    return !others.empty();
  });
}

bool Schema::property_takes(const std::string& name, const Json& value) {
  constraint::Terms& terms = parts_->terms;
  const Term constant = terms.of_constant(parts_->constants.emplace_back(value), "#");
  return parts_->any_property(name, [&](Term term) {
    const Term both = terms.both(term, constant);
    return term == constraint::kAnything || !Survey(terms, terms.values(both), both, false).root().empty();
  });
}

}  // namespace suri
