#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <string>

#include "constraint/languages/numbers.h"
#include "constraint/languages/texts.h"

// A schema's meaning, as alternatives that can each be generated. What is nested in them stays unread as a
// term, which is what lets schemas be recursive.
namespace suri::constraint {

// Some subschemas, constants and negated terms, all of which must hold. See terms.h.
using Term = uint32_t;
inline constexpr Term kAnything = 0;
inline constexpr Term kNothing = 1;

struct Contains {
  Term item;
  uint32_t least = 1;
  uint32_t most = kUnbounded;
};

struct Arrays {
  std::vector<Term> items = {kAnything};  // by index; the last stands for all further ones
  uint32_t least = 0;
  uint32_t most = kUnbounded;
  std::optional<Contains> contains;
  bool is_unique = false;

  Term at(size_t index) const { return items[std::min(index, items.size() - 1)]; }
  bool is_anything() const {
    return items == Arrays{}.items && least == 0 && most == kUnbounded && !contains && !is_unique;
  }
};

struct Property {
  Term value = kAnything;
  bool is_required = false;
  std::set<std::string> needs;  // other properties, which are all listed
};

struct OtherProperties {
  Texts names;
  Term value = kAnything;
};

struct Objects {
  std::map<std::string, Property> properties;
  std::vector<OtherProperties> others = {{}};  // a name that is in none of them is not allowed
  uint32_t least = 0;
  uint32_t most = kUnbounded;
  bool declares_properties = false;
  bool mentions_others = false;

  Term value_of(const std::string& name) const;
  Property& list(const std::string& name);  // changes no meaning
  bool takes_any_others() const {
    return others.size() == 1 && others[0].names.is_anything() && others[0].value == kAnything;
  }
  bool is_anything() const {
    return properties.empty() && takes_any_others() && least == 0 && most == kUnbounded && !mentions_others;
  }
};

struct Omission {
  std::string path;
  std::string keyword;
};
enum OmissionIndex { kNumberOmission, kStringOmission, kArrayOmission, kObjectOmission };

struct Values {
  bool has_null = false;
  bool has_false = false;
  bool has_true = false;
  std::vector<Numbers> numbers;
  std::vector<Texts> strings;
  std::vector<Arrays> arrays;
  std::vector<Objects> objects;

  // For each of those four types of which some valid values are left out, the cause. Such a set is still safe
  // to generate from, but not to subtract.
  std::array<std::optional<Omission>, 4> omissions;

  // Calls `body(pointer to the member, index of its omission)` for the four types.
  template <class Body>
  static void for_each_type(Body body) {
    body(&Values::numbers, kNumberOmission);
    body(&Values::strings, kStringOmission);
    body(&Values::arrays, kArrayOmission);
    body(&Values::objects, kObjectOmission);
  }

  bool is_exact() const {
    return std::ranges::none_of(omissions, [](const auto& omission) { return omission.has_value(); });
  }
  static Values anything() { return {true, true, true, {{}}, {{}}, {{}}, {{}}}; }
  bool has_scalars() const {
    return has_null || has_false || has_true || !numbers.empty() || !strings.empty();
  }
  bool empty() const { return !has_scalars() && arrays.empty() && objects.empty(); }
};

inline Term Objects::value_of(const std::string& name) const {
  if (const auto found = properties.find(name); found != properties.end()) return found->second.value;
  for (const OtherProperties& other : others) {
    if (other.names.contains(name)) return other.value;
  }
  return kNothing;
}

inline Property& Objects::list(const std::string& name) {
  return properties.try_emplace(name, Property{value_of(name)}).first->second;
}

}  // namespace suri::constraint
