#include "constraint/schema/survey.h"

#include <algorithm>

namespace suri::constraint {
namespace {

void complete_needs(Terms& terms, Objects& objects) {
  for (auto& [name, property] : objects.properties) {
    for (std::vector<std::string> work(property.needs.begin(), property.needs.end()); !work.empty();) {
      const std::set<std::string>& more = objects.properties.at(work.back()).needs;
      work.pop_back();
      terms.spend(more.size());
      for (const std::string& needed : more) {
        if (property.needs.insert(needed).second) work.push_back(needed);
      }
    }
    property.needs.erase(name);
  }
  for (const auto& [name, property] : objects.properties) {
    for (const std::string& needed : property.needs)
      objects.properties.at(needed).is_required |= property.is_required;
  }
}

}  // namespace

Survey::Survey(Terms& terms, const Values& root, Term root_term, bool closes_objects)
    : terms_(terms), closes_objects_(closes_objects), root_(root) {
  std::vector<Term> queue;
  std::vector<Term> order;
  prepare(root_, root_term, queue);
  for (size_t done = 0; done < queue.size(); ++done) {
    const Term term = queue[done];
    if (values_.contains(term)) continue;
    order.push_back(term);
    prepare(values_[term] = terms.values(term), term, queue);
  }
  const auto exists = [&](const auto& shape) { return can_exist(shape); };
  for (size_t known = SIZE_MAX; std::exchange(known, living_.size()) != living_.size();) {
    terms.spend(order.size() / 8);
    for (auto term = order.rbegin(); term != order.rend(); ++term) {
      const Values& values = values_.at(*term);
      if (lives(*term)) continue;
      if (values.has_scalars() || std::ranges::any_of(values.arrays, exists) ||
          std::ranges::any_of(values.objects, exists))
        living_.insert(*term);
    }
  }
  for (auto& [term, values] : values_) {
    strip(values);
    if (!terms.has_negation(term)) refuse_lost_types(values);
  }
  strip(root_);
  if (!terms.has_negation(root_term)) refuse_lost_types(root_);
}

void Survey::prepare(Values& values, Term term, std::vector<Term>& nested) const {
  terms_.document().locate(terms_.path(term), "", [&] {
    for (Arrays& arrays : values.arrays) {
      arrays.is_unique &= arrays.most > 1;
      for (const Term item : arrays.items) {
        const bool is_capped = arrays.contains && arrays.contains->most != kUnbounded;
        nested.push_back(is_capped ? terms_.both(item, terms_.negation(arrays.contains->item)) : item);
        if (arrays.contains) nested.push_back(terms_.both(item, arrays.contains->item));
      }
    }
    for (Objects& objects : values.objects) {
      separate_others(objects);
      complete_needs(terms_, objects);
      terms_.spend(objects.properties.size());
      for (const auto& [name, property] : objects.properties) nested.push_back(property.value);
      for (const OtherProperties& other : objects.others) nested.push_back(other.value);
    }
  });
}

// Where a count must be reached, a few possible names are listed, since each counts only once.
void Survey::separate_others(Objects& objects) const {
  if (closes_objects_ && objects.declares_properties && !objects.mentions_others) objects.others.clear();
  for (const OtherProperties& other : objects.others) {
    if (objects.least == 0) break;
    for (const std::string& name : other.names.list().value_or(std::vector<std::string>()))
      objects.list(name);
  }
  if (objects.others.empty() || objects.properties.empty()) return;
  std::vector<std::string> names;
  names.reserve(objects.properties.size());
  for (const auto& [name, property] : objects.properties) names.push_back(name);
  const Language listed = Language::of_words(std::move(names));
  for (OtherProperties& other : objects.others) {
    terms_.spend(listed.size() / 4);
    other.names.language = other.names.language - listed;
  }
  std::erase_if(objects.others, [](const OtherProperties& other) { return other.names.empty(); });
}

Items Survey::items_of(const Arrays& arrays, const std::function<RuleId(Term)>& rule_of) const {
  const Contains contains = arrays.contains.value_or(Contains{kNothing, 0});
  const auto rule_if_living = [&](Term term) { return lives(term) ? rule_of(term) : kNoRule; };
  Items items{{}, arrays.least, arrays.most, contains.least, contains.most};
  for (const Term item : arrays.items) {
    const Term uncounted =
        contains.most == kUnbounded ? item : terms_.both(item, terms_.negation(contains.item));
    items.by_index.push_back({rule_if_living(uncounted), rule_if_living(terms_.both(item, contains.item))});
  }
  return items;
}

bool Survey::can_exist(const Arrays& arrays) const {
  return items_of(arrays, [](Term /*term*/) { return 0; }).can_end(0, 0);
}

bool Survey::can_have(const Objects& objects, const Property& property) const {
  return lives(property.value) && std::ranges::all_of(property.needs, [&](const std::string& name) {
           return lives(objects.properties.at(name).value);
         });
}

bool Survey::can_exist(const Objects& objects) const {
  size_t required = 0;
  size_t possible = 0;
  for (const auto& [name, property] : objects.properties) {
    const bool is_possible = can_have(objects, property);
    if (property.is_required && !is_possible) return false;
    required += property.is_required;
    possible += is_possible;
  }
  const bool has_others =
      std::ranges::any_of(objects.others, [&](const OtherProperties& other) { return lives(other.value); });
  return std::max<size_t>(required, objects.least) <= objects.most &&
         (has_others || possible >= objects.least);
}

void Survey::strip(Values& values) const {
  std::erase_if(values.arrays, [&](const Arrays& arrays) { return !can_exist(arrays); });
  std::erase_if(values.objects, [&](const Objects& objects) { return !can_exist(objects); });
  for (Objects& objects : values.objects) {
    std::map<std::string, Property> possible;
    std::ranges::copy_if(objects.properties, std::inserter(possible, possible.end()),
                         [&](const auto& entry) { return can_have(objects, entry.second); });
    objects.properties = std::move(possible);
    std::erase_if(objects.others, [&](const OtherProperties& other) { return !lives(other.value); });
  }
}

// The schema may well allow such values, so to leave them all out would hide what was not understood.
void Survey::refuse_lost_types(const Values& values) const {
  Values::for_each_type([&](auto type, int index) {
    const std::optional<Omission>& omission = values.omissions[index];
    if (omission && (values.*type).empty()) terms_.document().refuse(omission->path, omission->keyword);
  });
}

}  // namespace suri::constraint
