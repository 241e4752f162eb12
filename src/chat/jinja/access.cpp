#include "chat/jinja/access.h"

#include <algorithm>

#include "base/error.h"
#include "chat/jinja/builtin.h"
#include "chat/jinja/characters.h"
#include "chat/jinja/dict.h"
#include "chat/jinja/loop.h"
#include "chat/jinja/printing.h"
#include "chat/jinja/text_algorithms.h"

namespace suri::jinja {
namespace {

struct Stride {
  int64_t first;
  int64_t step;
  size_t count;
};

Stride resolve_slice(size_t size, const Value& start, const Value& stop, const Value& stride) {
  const int64_t step = stride.is_none() ? 1 : stride.to_index();
  if (step == 0) throw FormatError("a slice's step cannot be zero");
  const auto end = static_cast<int64_t>(size);
  const int64_t low = step > 0 ? 0 : -1;
  const int64_t high = low + end;
  const auto resolve = [&](const Value& bound, int64_t fallback) {
    if (bound.is_none()) return fallback;
    const int64_t index = bound.to_index();
    return std::clamp(index < 0 ? index + end : index, low, high);
  };
  const int64_t first = resolve(start, step > 0 ? low : high);
  return {first, step, count_steps(first, resolve(stop, step > 0 ? high : low), step)};
}

Text slice_characters(const Text& text, const Stride& stride) {
  if (stride.step == 1) {
    const Text rest = text.slice(character_offset(text.view(), stride.first));
    return rest.slice(0, character_offset(rest.view(), stride.count));
  }
  const Vector<Text> characters = split_characters(text);
  TextBuilder out;
  for (size_t i = 0; i < stride.count; ++i)
    out.add(characters[stride.first + static_cast<int64_t>(i) * stride.step]);
  return out.finish().as_markup(text.is_markup());
}

std::optional<Value> find_by_index(const Value& value, int64_t index) {
  const Sequence* sequence = value.as<Sequence>();
  if (!value.text() && !(sequence && sequence->is_indexable())) return std::nullopt;
  if (index < 0) index += static_cast<int64_t>(length(value));
  if (index < 0) return std::nullopt;
  if (sequence) {
    if (static_cast<size_t>(index) >= sequence->items().size()) return std::nullopt;
    return sequence->items()[index];
  }
  Text character = slice_characters(*value.text(), {index, 1, 1});
  if (character.empty()) return std::nullopt;
  return character;
}

}  // namespace

std::optional<Value> find_attribute(const Value& value, const Text& name) {
  value.require_defined();
  if (value.text()) return bind_method(value, string_methods(), name);
  if (value.as<Dict>()) return bind_method(value, dict_methods(), name);
  if (const Sequence* sequence = value.as<Sequence>(); sequence && sequence->is_indexable()) {
    if (auto method = bind_method(value, list_methods(), name)) return method;
  }
  return value.object() ? value.object()->attribute(name) : std::nullopt;
}

Value get_attribute(const Value& value, const Text& name) {
  if (auto attribute = find_attribute(value, name)) return *std::move(attribute);
  if (const Dict* dict = value.as<Dict>()) {
    if (const Value* item = dict->table().find(name)) return *item;
  }
  return Undefined{name, value.type_name()};
}

Value get_item(const Value& value, const Value& key) {
  value.require_defined();
  if (const Dict* dict = value.as<Dict>()) {
    const Sequence* sequence = key.as<Sequence>();
    const bool hashable = !key.as<Dict>() && !(sequence && sequence->kind() == Sequence::kList);
    if (const Value* item = hashable ? dict->table().find(key) : nullptr) return *item;
  } else if (key.is_integer()) {
    if (auto item = find_by_index(value, key.to_index())) return *std::move(item);
  }
  if (key.text()) {
    if (auto attribute = find_attribute(value, *key.text())) return *std::move(attribute);
  }
  return Undefined{key.object() ? Text(key.type_name()) : to_string(key), value.type_name()};
}

Value get_slice(const Value& value, const Value& start, const Value& stop, const Value& step) {
  const Sequence* sequence = value.as<Sequence>();
  if (!value.text() && !(sequence && sequence->is_indexable())) value.refuse("a list or a string to slice");
  const Stride stride = resolve_slice(length(value), start, stop, step);
  if (!sequence) return slice_characters(*value.text(), stride);
  return sequence_of(sequence->kind(), sequence->items().slice(stride.first, stride.step, stride.count));
}

bool is_iterable(const Value& value) {
  return value.text() || value.is_undefined() || value.as<Sequence>() || value.as<Dict>();
}

Items iterate(const Value& value) {
  if (Sequence* sequence = value.as<Sequence>()) return sequence->take(sequence->items().size());
  if (const Dict* dict = value.as<Dict>()) return dict->keys();
  if (value.text()) return split_characters(*value.text());
  if (!value.is_undefined()) value.refuse("something to iterate over");
  return {};
}

size_t length(const Value& value) {
  if (value.text()) return count_characters(value.text()->view());
  if (const Dict* dict = value.as<Dict>()) return dict->table().entries().size();
  if (Loop* loop = value.as<Loop>()) return loop->length();
  if (value.is_undefined()) return 0;
  const Sequence* sequence = value.as<Sequence>();
  if (!sequence || sequence->kind() == Sequence::kGenerator) value.refuse("something with a length");
  return sequence->items().size();
}

}  // namespace suri::jinja
