#pragma once

#include <compare>

#include "chat/jinja/value.h"

namespace suri::jinja {

bool equal(const Value& left, const Value& right);

// Throws if Python cannot order the two.
std::partial_ordering order(const Value& left, const Value& right);

// Python's `is`.
bool identical(const Value& left, const Value& right);

// Python's `item in container`.
bool contains(const Value& container, const Value& item);

// The same for equal values. Throws for a list or a dict.
size_t hash(const Value& value);

// The positions of `keys` in sorted order. Equal keys keep their order.
Vector<size_t> sorted_positions(const Vector<Value>& keys, bool descending);

}  // namespace suri::jinja
