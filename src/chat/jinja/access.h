#pragma once

#include "chat/jinja/sequence.h"
#include "chat/jinja/value.h"

namespace suri::jinja {

// `value.name` tries a method or attribute first, then a key; `value[key]` tries them the other way round.
// Both give Undefined if there is neither.
Value get_attribute(const Value& value, const Text& name);
Value get_item(const Value& value, const Value& key);

// A method or attribute, never a key.
std::optional<Value> find_attribute(const Value& value, const Text& name);

// `value[start:stop:step]`, with None for a part left out.
Value get_slice(const Value& value, const Value& start, const Value& stop, const Value& step);

bool is_iterable(const Value& value);

// What `for` would visit: items, characters or keys.
Items iterate(const Value& value);

size_t length(const Value& value);

}  // namespace suri::jinja
