#include "chat/jinja/sequence.h"

#include <algorithm>

namespace suri::jinja {

Items::Items(Vector<Value> values) : storage_(make<Storage>()), size_(values.size()) {
  spend(size_);
  for (const Value& value : values) storage_->depth = std::max(storage_->depth, value.depth());
  storage_->values = std::move(values);
}

Items::Items(const Vector<Text>& texts) : Items(Vector<Value>(texts.begin(), texts.end())) {}

Items Items::range(int64_t start, int64_t step, size_t size) {
  Items items;
  items.start_ = start;
  items.step_ = step;
  items.size_ = size;
  return items;
}

Value Items::operator[](size_t index) const {
  spend();
  const int64_t position = start_ + static_cast<int64_t>(index) * step_;
  return storage_ ? storage_->values[position] : Value(position);
}

Items Items::slice(int64_t first, int64_t step, size_t size) const {
  if (size == 0) return {};
  Items part = *this;
  part.start_ += first * step_;
  part.step_ = size == 1 ? 1 : step * step_;
  part.size_ = size;
  return part;
}

Items operator+(const Items& left, const Items& right) {
  const size_t size = left.size_ + right.size_;
  Items::Storage* old = left.storage_.get();
  // Only values no deeper than those present may move in, so that storage never comes to hold itself.
  const bool fits = old && left.step_ == 1 && left.start_ + left.size_ == old->values.size() &&
                    left.start_ + size <= old->values.capacity() && right.depth() <= old->depth;
  if (fits) {
    for (Value value : right) old->values.push_back(std::move(value));
    Items sum = left;
    sum.size_ = size;
    return sum;
  }
  Vector<Value> values;
  values.reserve(size + size / 2);
  for (Value value : left) values.push_back(std::move(value));
  for (Value value : right) values.push_back(std::move(value));
  return values;
}

Items Sequence::take(size_t count) {
  count = std::min(count, items_.size());
  Items front = items_.slice(0, 1, count);
  if (kind_ == kGenerator) items_ = items_.slice(static_cast<int64_t>(count), 1, items_.size() - count);
  return front;
}

const char* Sequence::type_name() const {
  constexpr const char* kNames[] = {"list",      "tuple",     "tuple",       "range",
                                    "generator", "dict_keys", "dict_values", "dict_items"};
  return kNames[kind_];
}

std::optional<Value> Sequence::attribute(const Text& name) {
  if (kind_ == kGroup && name.view() == "grouper") return items_[0];
  if (kind_ == kGroup && name.view() == "list") return items_[1];
  return std::nullopt;
}

Value sequence_of(Sequence::Kind kind, Items items) { return make<Sequence>(kind, std::move(items)); }

Items tuple_or_single(const Value& value) {
  const Sequence* sequence = value.as<Sequence>();
  return sequence && sequence->kind() == Sequence::kTuple ? sequence->items() : Vector<Value>{value};
}

size_t count_steps(int64_t start, int64_t stop, int64_t step) {
  if (step < 0) return start > stop ? (start - stop - 1) / -step + 1 : 0;
  return start < stop ? (stop - start - 1) / step + 1 : 0;
}

}  // namespace suri::jinja
