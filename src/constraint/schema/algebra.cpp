#include "constraint/schema/algebra.h"

#include <algorithm>

namespace suri::constraint {
namespace {

template <class Shape>
void append(std::vector<Shape>& shapes, Shape shape) {
  if (shapes.size() >= kMaxAlternatives)
    throw LimitError("it comes to more than {} alternatives", kMaxAlternatives);
  shapes.push_back(std::move(shape));
}

// On single alternatives.
class ShapeAlgebra {
 public:
  explicit ShapeAlgebra(Terms& terms) : terms_(terms) {}

  bool has_omitted = false;

  static bool is_empty(const Numbers& numbers) { return numbers.empty(); }
  static bool is_empty(const Texts& texts) { return texts.empty(); }

  bool is_empty(const Arrays& arrays) {
    if (arrays.least > arrays.most) return true;
    const std::span<const Term> needed =
        std::span(arrays.items).first(std::min<size_t>(arrays.least, arrays.items.size()));
    return std::ranges::any_of(needed, [&](Term item) { return terms_.is_surely_empty(item); });
  }

  bool is_empty(const Objects& objects) {
    return objects.least > objects.most || std::ranges::any_of(objects.properties, [&](const auto& entry) {
             return entry.second.is_required && terms_.is_surely_empty(entry.second.value);
           });
  }

  static Numbers common(const Numbers& a, const Numbers& b) { return a & b; }

  Texts common(const Texts& a, const Texts& b) {
    if (!a.is_anything() && !b.is_anything())
      terms_.spend(std::min(a.language.size(), b.language.size()) / 4);
    return a & b;
  }

  Arrays common(const Arrays& a, const Arrays& b) {
    if (a.contains && b.contains && a.contains->item != b.contains->item)
      throw UnsupportedError("two different contains cannot be enforced on one array");
    Arrays both{{},
                std::max(a.least, b.least),
                std::min(a.most, b.most),
                a.contains ? a.contains : b.contains,
                a.is_unique || b.is_unique};
    if (a.contains && b.contains) {
      both.contains->least = std::max(a.contains->least, b.contains->least);
      both.contains->most = std::min(a.contains->most, b.contains->most);
    }
    for (size_t index = 0; index < std::max(a.items.size(), b.items.size()); ++index)
      both.items.push_back(terms_.both(a.at(index), b.at(index)));
    terms_.spend(both.items.size());
    return both;
  }

  Objects common(const Objects& a, const Objects& b) {
    Objects both{a.properties,
                 {},
                 std::max(a.least, b.least),
                 std::min(a.most, b.most),
                 a.declares_properties || b.declares_properties,
                 a.mentions_others || b.mentions_others};
    for (const auto& [name, property] : b.properties) {
      Property& merged = both.properties.try_emplace(name, Property{a.value_of(name)}).first->second;
      merged.is_required |= property.is_required;
      merged.needs.insert(property.needs.begin(), property.needs.end());
    }
    for (auto& [name, property] : both.properties)
      property.value = terms_.both(property.value, b.value_of(name));
    for (const OtherProperties& first : a.others) {
      for (const OtherProperties& second : b.others) {
        OtherProperties other{common(first.names, second.names), terms_.both(first.value, second.value)};
        if (other.value != kNothing && !other.names.empty()) append(both.others, std::move(other));
      }
    }
    terms_.spend(both.properties.size());
    return both;
  }

  // Each of these lists the ways in which a member of `a` can fail to be in `b`. They may overlap.
  std::vector<Texts> difference(const Texts& a, const Texts& b) {
    has_omitted |= b.is_partial;
    return b.is_partial ? std::vector<Texts>() : a - b;
  }

  std::vector<Numbers> difference(const Numbers& a, const Numbers& b) {
    std::vector<Numbers> parts;
    if (b.least > -kEndless) parts.push_back(a & Numbers{.most = next_below(b.least)});
    if (b.most < kEndless) parts.push_back(a & Numbers{.least = next_above(b.most)});
    has_omitted |= a.step % b.step != 0 && std::max(a.least, b.least) != std::min(a.most, b.most);
    return parts;
  }

  std::vector<Arrays> difference(const Arrays& a, const Arrays& b) {
    std::vector<Arrays> parts = other_counts(a, b);
    const size_t listed = std::max(a.items.size(), b.items.size()) - 1;
    for (uint32_t index = 0; index < listed; ++index) {
      Arrays failing{.items = std::vector(index + 2, kAnything), .least = index + 1};
      failing.items[index] = terms_.negation(b.at(index));
      parts.push_back(common(a, failing));
    }
    const auto add_containing = [&](Contains contains) {
      const bool fits = !a.contains || a.contains->item == contains.item;
      if (fits) parts.push_back(common(a, Arrays{.contains = contains}));
      has_omitted |= !fits;
    };
    if (const Term wrong = terms_.negation(b.items.back());
        a.most > listed && !terms_.is_surely_empty(terms_.both(a.items.back(), wrong))) {
      if (b.items.size() == 1) add_containing({wrong});
      has_omitted |= b.items.size() > 1;
    }
    if (b.contains && b.contains->least > 0) add_containing({b.contains->item, 0, b.contains->least - 1});
    if (b.contains && b.contains->most != kUnbounded)
      add_containing({b.contains->item, b.contains->most + 1});
    has_omitted |= b.is_unique && !a.is_unique && a.most > 1;
    return parts;
  }

  std::vector<Objects> difference(Objects a, const Objects& b) {
    std::vector<Objects> parts = other_counts(a, b);
    for (const auto& [name, property] : b.properties) a.list(name);
    const auto add_variant = [&](const std::string& name) -> Property& {
      terms_.spend(a.properties.size());
      return parts.emplace_back(a).properties.at(name);
    };
    for (const auto& [name, property] : a.properties) {
      if (const Term wrong = terms_.both(property.value, terms_.negation(b.value_of(name)));
          !terms_.is_surely_empty(wrong)) {
        add_variant(name) = {wrong, true, property.needs};
      }
    }
    for (const auto& [name, property] : b.properties) {
      if (property.is_required && !a.properties.at(name).is_required) add_variant(name).value = kNothing;
      for (const std::string& needed : property.needs) {
        add_variant(name).is_required = true;
        parts.back().properties.at(needed).value = kNothing;
      }
    }
    has_omitted |= !a.others.empty() && !b.takes_any_others();
    return parts;
  }

 private:
  template <class Shape>
  std::vector<Shape> other_counts(const Shape& a, const Shape& b) {
    std::vector<Shape> parts;
    if (b.least > a.least) parts.push_back(common(a, Shape{.most = b.least - 1}));
    if (b.most < a.most) parts.push_back(common(a, Shape{.least = b.most + 1}));
    return parts;
  }

  Terms& terms_;
};

bool is_whole_type(const Numbers& numbers) { return !numbers.is_bounded() && numbers.step == 1; }
bool is_whole_type(const auto& shape) { return shape.is_anything(); }

}  // namespace

Values intersect(Terms& terms, const Values& a, const Values& b) {
  Values result{a.has_null && b.has_null, a.has_false && b.has_false, a.has_true && b.has_true};

  ShapeAlgebra algebra(terms);
  Values::for_each_type([&](auto type, int index) {
    const auto may_have = [&](const Values& values) {
      return !(values.*type).empty() || values.omissions[index];
    };
    if (may_have(a) && may_have(b))
      result.omissions[index] = a.omissions[index] ? a.omissions[index] : b.omissions[index];
    for (const auto& first : a.*type) {
      for (const auto& second : b.*type) {
        terms.spend(1);
        if (is_whole_type(first) || is_whole_type(second)) {
          append(result.*type, is_whole_type(first) ? second : first);
        } else if (auto both = algebra.common(first, second); !algebra.is_empty(both)) {
          append(result.*type, std::move(both));
        }
      }
    }
  });
  return result;
}

void unite(Values& values, const Values& more) {
  values.has_null |= more.has_null;
  values.has_false |= more.has_false;
  values.has_true |= more.has_true;

  Values::for_each_type([&](auto type, int index) {
    if (!values.omissions[index]) values.omissions[index] = more.omissions[index];
    for (const auto& shape : more.*type) {
      if (!(values.*type).empty() && is_whole_type((values.*type)[0])) return;
      if (is_whole_type(shape)) (values.*type).clear();
      append(values.*type, shape);
    }
  });
}

Values subtract(Terms& terms, const Values& a, const Values& b, const Omission& cause) {
  Values result = a;
  result.has_null &= !b.has_null;
  result.has_false &= !b.has_false;
  result.has_true &= !b.has_true;
  Values::for_each_type([&](auto type, int index) {
    if (b.omissions[index] && !std::exchange(result.*type, {}).empty())
      result.omissions[index] = b.omissions[index];
    ShapeAlgebra algebra(terms);
    for (const auto& taken : b.*type) {
      for (auto& shape : std::exchange(result.*type, {})) {
        terms.spend(1);
        if (algebra.is_empty(algebra.common(shape, taken))) {
          append(result.*type, std::move(shape));
          continue;
        }
        for (auto& part : algebra.difference(shape, taken)) {
          if (!algebra.is_empty(part)) append(result.*type, std::move(part));
        }
      }
    }
    if (algebra.has_omitted && !result.omissions[index]) result.omissions[index] = cause;
  });
  return result;
}

}  // namespace suri::constraint
