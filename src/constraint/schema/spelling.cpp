#include "constraint/schema/spelling.h"

#include <algorithm>

#include "constraint/languages/pattern.h"
#include "constraint/rules/number_rule.h"

namespace suri::constraint {
namespace {

class Speller {
 public:
  Speller(Grammar& grammar, const Terms& terms, const Survey& survey, const Notation& notation)
      : grammar_(grammar),
        terms_(terms),
        survey_(survey),
        outer_(notation),
        inner_(notation.inner != nullptr ? *notation.inner : notation) {}

  RuleId spell() {
    const RuleId root = locate([&] { return grammar_.choice(alternatives(survey_.root(), outer_)); });
    while (!unspelled_.empty()) {
      const auto [term, is_argument] = unspelled_.back();
      unspelled_.pop_back();
      path_ = terms_.path(term);
      const Values& values = survey_.values(term);
      const RuleId rule = rules_.at({term, is_argument});
      locate([&, outermost = is_argument] {
        return grammar_.choice(outermost ? arguments(values) : alternatives(values, inner_), rule);
      });
    }
    return root;
  }

 private:
  RuleId locate(const std::function<RuleId()>& body) const {
    return terms_.document().locate(path_, "", body);
  }

  RuleId rule_of(Term term, bool is_argument = false) {
    const auto [entry, is_new] = rules_.try_emplace({term, is_argument});
    if (is_new) {
      entry->second = grammar_.declare();
      unspelled_.push_back(entry->first);
    }
    return entry->second;
  }

  std::vector<RuleId> words(const Values& values, bool python_words) {
    std::vector<RuleId> rules;
    const auto add = [&](bool is_allowed, const char* json, const char* python) {
      if (is_allowed)
        rules.push_back(python_words ? grammar_.choice({grammar_.phrase(json), grammar_.phrase(python)})
                                     : grammar_.phrase(json));
    };
    add(values.has_null, "null", "None");
    add(values.has_false, "false", "False");
    add(values.has_true, "true", "True");
    return rules;
  }

  std::vector<RuleId> all_but_strings(const Values& values, const Notation& notation, bool python_words) {
    std::vector<RuleId> rules = words(values, python_words);
    for (const Numbers& numbers : values.numbers)
      rules.push_back(grammar_.add(std::make_unique<NumberRule>(numbers)));
    for (const Arrays& arrays : values.arrays)
      rules.push_back(arrays.is_unique ? set(arrays) : array(arrays));
    for (const Objects& objects : values.objects) rules.push_back(object(objects, notation));
    return rules;
  }

  std::vector<RuleId> alternatives(const Values& values, const Notation& notation) {
    std::vector<RuleId> rules = all_but_strings(values, notation, notation.python_words);
    for (const Texts& texts : values.strings) rules.push_back(string(texts, notation.string));
    return rules;
  }

  std::vector<RuleId> arguments(const Values& values) {
    std::vector<RuleId> rules = all_but_strings(values, inner_, outer_.python_words);
    if (!rules.empty())
      rules = {grammar_.sequence(
          {grammar_.phrase(outer_.other.open), grammar_.choice(rules), grammar_.phrase(outer_.other.close)})};
    for (const Texts& texts : values.strings) rules.push_back(string(texts, outer_.string));
    return rules;
  }

  std::unique_ptr<TextRule> text(Texts texts, const Quotes& quotes) {
    // Where strings have no mark of their own, what ends one also ends any other argument.
    const bool is_unmarked = outer_.inner != nullptr && outer_.string.open == outer_.other.open;
    if (quotes.escapes && !is_unmarked)
      return std::make_unique<TextRule>(std::move(texts), TextOptions{.is_json = true});
    const std::string_view stop = (quotes.escapes ? outer_.string : quotes).stop();
    auto known = without_.find(stop);
    if (known == without_.end()) known = without_.emplace(stop, Language::without(stop)).first;
    texts.language = texts.language & known->second;
    if (texts.empty())
      throw UnsupportedError(
          "a property's name or its string has {}, which would end it in this model's tool calls",
          quote(stop));
    const bool is_sealed = !quotes.escapes && !Characters::plain().contains(quotes.close[0]);
    return std::make_unique<TextRule>(std::move(texts),
                                      TextOptions{.is_json = quotes.escapes, .is_sealed = is_sealed});
  }

  // What follows a text's rule. With escapes, the rule has read the closing quote itself.
  static std::string closing(const Quotes& quotes) { return std::string(quotes.escapes ? "" : quotes.close); }

  RuleId string(const Texts& texts, const Quotes& quotes) {
    if (texts.is_anything() && any_strings_.contains(&quotes)) return any_strings_.at(&quotes);
    std::vector<RuleId> parts = {grammar_.phrase(quotes.open), grammar_.add(text(texts, quotes))};
    if (!quotes.escapes) parts.push_back(grammar_.phrase(quotes.close));
    const RuleId rule = grammar_.sequence(parts);
    if (texts.is_anything()) any_strings_[&quotes] = rule;
    return rule;
  }

  RuleId key(const std::string& name, const Quotes& quotes) {
    const auto [entry, is_new] = keys_.try_emplace({name, &quotes});
    if (is_new) entry->second = grammar_.add(text({Language::of_words({name})}, quotes));
    return entry->second;
  }

  RuleId other_key(Texts names, const Quotes& quotes, bool must_differ) {
    static const Language bare = compile_pattern(R"([^\s<>"=:,(){}\[\]]+)", Match::kWhole);
    if (!quotes.escapes) names.language = names.language & bare;
    std::unique_ptr<TextRule> rule = text(std::move(names), quotes);
    if (must_differ && !rule->can_refuse_listed())
      terms_.document().refuse(path_, "minProperties", "it cannot be enforced on names of limited length");
    return grammar_.add(std::move(rule));
  }

  RuleId object(const Objects& objects, const Notation& notation) {
    const bool holds_arguments = notation.inner != nullptr;
    Members members{.least = objects.least, .most = objects.most};
    uint32_t required = 0;
    bool has_needs = false;
    for (const auto& [name, property] : objects.properties) {
      Member& member = members.named.emplace_back(
          Member{key(name, notation.key), rule_of(property.value, holds_arguments), property.is_required});
      for (const std::string& needed : property.needs)
        member.needs.push_back(
            static_cast<int>(std::distance(objects.properties.begin(), objects.properties.find(needed))));
      required += property.is_required;
      has_needs |= !property.is_required && !property.needs.empty();
    }
    if (has_needs && objects.least > required && objects.most < objects.properties.size() &&
        objects.others.empty()) {
      terms_.document().refuse(path_, "dependentRequired",
                               "it cannot be enforced beside both minProperties and maxProperties");
    }
    // One more property than the required ones is there even if its name is repeated.
    if (objects.least > required + 1) members.distinct = objects.least;
    for (const OtherProperties& other : objects.others) {
      members.others.push_back({other_key(other.names, notation.key, members.distinct > 0),
                                rule_of(other.value, holds_arguments)});
    }
    const std::string key_open(notation.key.open);
    const Punctuation punctuation{grammar_.phrase(notation.open), grammar_.phrase(key_open),
                                  grammar_.phrase(std::string(notation.separator) + key_open),
                                  grammar_.phrase(notation.close)};
    return grammar_.add(std::make_unique<MembersRule>(
        std::move(members), punctuation, grammar_.phrase(closing(notation.key).append(notation.assign))));
  }

  Punctuation brackets(const std::string& item_open = "") {
    return {grammar_.phrase("["), grammar_.phrase("~" + item_open), grammar_.phrase("~,~" + item_open),
            grammar_.phrase("~]")};
  }

  RuleId array(const Arrays& arrays) {
    return grammar_.add(std::make_unique<ArrayRule>(
        survey_.items_of(arrays, [&](Term term) { return rule_of(term); }), brackets()));
  }

  [[noreturn]] void refuse_set() const {
    terms_.document().refuse(
        path_, "uniqueItems",
        fmt::format("it can be enforced only on strings of unlimited length, or on up to {} listed values",
                    kMaxListedValues));
  }

  // Items that must differ are like an object's keys.
  RuleId set(const Arrays& arrays) {
    if (arrays.items.size() > 1 || arrays.contains) refuse_set();
    const Values& values = survey_.values(arrays.items[0]);
    if (!values.arrays.empty() || !values.objects.empty()) refuse_set();
    Members members{.least = arrays.least, .most = arrays.most, .distinct = kUnbounded};
    std::vector<RuleId> unquoted = words(values, inner_.python_words);
    for (const Units number : list_numbers(values))
      unquoted.push_back(
          grammar_.add(std::make_unique<NumberRule>(Numbers{number, number, 1, number % kOne == 0})));
    std::set<std::string> listed;
    for (const Texts& texts : values.strings) {
      if (const auto few = texts.list()) {
        listed.insert(few->begin(), few->end());
      } else {
        std::unique_ptr<TextRule> rule = text(texts, inner_.string);
        if (!rule->can_refuse_listed() || !unquoted.empty()) refuse_set();
        members.others.push_back({grammar_.add(std::move(rule))});
      }
    }
    if (!members.others.empty()) {
      if (!listed.empty()) refuse_set();
      return grammar_.add(std::make_unique<MembersRule>(std::move(members),
                                                        brackets(std::string(inner_.string.open)),
                                                        grammar_.phrase(closing(inner_.string))));
    }
    for (const RuleId rule : unquoted) members.named.push_back({rule});
    for (const std::string& word : listed)
      members.named.push_back({string({Language::of_words({word})}, inner_.string)});
    if (members.named.size() < arrays.least)
      throw FormatError("uniqueItems leaves fewer values than minItems");
    members.distinct = 0;
    return grammar_.add(std::make_unique<MembersRule>(std::move(members), brackets(), kNoRule));
  }

  std::set<Units> list_numbers(const Values& values) const {
    std::set<Units> listed;
    for (const Numbers& numbers : values.numbers) {
      for (auto number = numbers.first_within(-kEndless, kEndless); number;
           number = numbers.first_within(*number + 1, kEndless)) {
        listed.insert(*number);
        if (listed.size() > kMaxListedValues) refuse_set();
      }
    }
    return listed;
  }

  Grammar& grammar_;
  const Terms& terms_;
  const Survey& survey_;
  const Notation& outer_;
  const Notation& inner_;
  std::string path_ = "#";  // of what is being spelled
  std::map<std::pair<Term, bool>, RuleId> rules_;
  std::vector<std::pair<Term, bool>> unspelled_;
  std::map<std::pair<std::string, const Quotes*>, RuleId> keys_;
  std::map<const Quotes*, RuleId> any_strings_;
  std::map<std::string_view, Language> without_;
};

}  // namespace

RuleId add_spelling(Grammar& grammar, const Terms& terms, const Survey& survey, const Notation& notation) {
  return Speller(grammar, terms, survey, notation).spell();
}

}  // namespace suri::constraint
