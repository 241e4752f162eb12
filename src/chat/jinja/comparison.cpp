#include "chat/jinja/comparison.h"

#include <algorithm>
#include <functional>
#include <numeric>

#include "base/error.h"
#include "chat/jinja/access.h"
#include "chat/jinja/dict.h"
#include "chat/jinja/text_algorithms.h"

namespace suri::jinja {
namespace {

std::partial_ordering order_numbers(const Value& left, const Value& right) {
  if (left.is_integer() && right.is_integer()) return left.to_integer() <=> right.to_integer();
  return left.to_float() <=> right.to_float();
}

// The length of the start that the two share.
size_t count_equal_items(const Items& left, const Items& right) {
  size_t count = 0;
  while (count < left.size() && count < right.size() && equal(left[count], right[count])) ++count;
  return count;
}

bool equal_sequences(const Sequence& left, const Sequence& right) {
  if (left.kind() != right.kind() || left.items().size() != right.items().size()) return false;
  if (left.is_indexable()) return count_equal_items(left.items(), right.items()) == left.items().size();
  if (left.kind() != Sequence::kKeys && left.kind() != Sequence::kItems) return false;
  const Value others = list_of(right.items());
  for (const Value& item : left.items()) {
    if (!contains(others, item)) return false;
  }
  return true;
}

bool equal_tables(const Table& left, const Table& right) {
  if (left.entries().size() != right.entries().size()) return false;
  return std::all_of(left.entries().begin(), left.entries().end(), [&](const Table::Entry& entry) {
    const Value* other = right.find(entry.key);
    return other && equal(entry.value, *other);
  });
}

}  // namespace

bool equal(const Value& left, const Value& right) {
  spend();
  if (left.text()) {
    if (!right.text() || left.text()->size() != right.text()->size()) return false;
    spend(left.text()->size() / kBytesPerStep);
    return left.text()->view() == right.text()->view();
  }
  if (left.is_number()) return right.is_number() && std::is_eq(order_numbers(left, right));
  if (left.is_none()) return right.is_none();
  if (left.is_undefined()) return right.is_undefined();
  if (left.object() == right.object()) return true;
  if (left.as<Dict>() && right.as<Dict>())
    return equal_tables(left.as<Dict>()->table(), right.as<Dict>()->table());
  return left.as<Sequence>() && right.as<Sequence>() &&
         equal_sequences(*left.as<Sequence>(), *right.as<Sequence>());
}

std::partial_ordering order(const Value& left, const Value& right) {
  spend();
  if (left.is_number() && right.is_number()) return order_numbers(left, right);
  if (left.text() && right.text()) {
    spend_on_bytes(std::min(left.text()->size(), right.text()->size()));
    return left.text()->view() <=> right.text()->view();  // UTF-8 sorts as its characters do
  }
  const Sequence* first = left.as<Sequence>();
  const Sequence* second = right.as<Sequence>();
  if (first && second && first->kind() == second->kind() && first->kind() <= Sequence::kTuple) {
    const Items& a = first->items();
    const Items& b = second->items();
    const size_t same = count_equal_items(a, b);
    if (same < a.size() && same < b.size()) return order(a[same], b[same]);
    return a.size() <=> b.size();
  }
  left.require_defined();
  right.require_defined();
  throw FormatError("cannot order '{}' and '{}'", left.type_name(), right.type_name());
}

bool identical(const Value& left, const Value& right) {
  if (left.object() || left.is_undefined()) return left.object() && left.object() == right.object();
  return std::string_view(left.type_name()) == right.type_name() && equal(left, right);
}

bool contains(const Value& container, const Value& item) {
  if (container.text()) return find_first(container.text()->view(), item.to_text().view()) != kNotFound;
  if (const Dict* dict = container.as<Dict>()) return dict->table().find(item) != nullptr;
  Sequence* sequence = container.as<Sequence>();
  size_t seen = 0;
  bool found = false;
  for (const Value& candidate : sequence ? sequence->items() : iterate(container)) {
    ++seen;
    found = equal(candidate, item);
    if (found) break;
  }
  if (sequence) sequence->take(seen);
  return found;
}

size_t hash(const Value& value) {
  spend(2);
  if (value.text()) {
    spend_on_bytes(value.text()->size());
    return std::hash<std::string_view>()(value.text()->view());
  }
  if (value.is_number()) return std::hash<double>()(value.to_float());
  const Sequence* sequence = value.as<Sequence>();
  if (value.as<Dict>() || (sequence && sequence->kind() == Sequence::kList)) {
    throw FormatError("a '{}' cannot be a key", value.type_name());
  }
  size_t combined = 0;
  if (sequence && sequence->kind() == Sequence::kTuple) {
    for (const Value& item : sequence->items()) combined = combined * 1000003 + hash(item);
  }
  return combined;
}

Vector<size_t> sorted_positions(const Vector<Value>& keys, bool descending) {
  Vector<size_t> positions(keys.size());
  std::iota(positions.begin(), positions.end(), 0);
  std::stable_sort(positions.begin(), positions.end(), [&](size_t a, size_t b) {
    return std::is_lt(descending ? order(keys[b], keys[a]) : order(keys[a], keys[b]));
  });
  return positions;
}

}  // namespace suri::jinja
