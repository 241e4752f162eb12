#pragma once

#include <cstdint>
#include <memory>

#include "chat/jinja/value.h"

namespace suri::jinja {

// An immutable row of values. Copies and slices share their storage, and a range of integers has none.
class Items {
 public:
  struct Iterator {
    const Items* items;
    size_t index;

    Value operator*() const { return (*items)[index]; }
    void operator++() { ++index; }
    bool operator==(const Iterator&) const = default;
  };

  Items() = default;
  Items(Vector<Value> values);
  Items(const Vector<Text>& texts);
  static Items range(int64_t start, int64_t step, size_t size);

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  int depth() const { return storage_ && size_ > 0 ? storage_->depth : 0; }  // of the deepest value, at most
  Value operator[](size_t index) const;
  Iterator begin() const { return {this, 0}; }
  Iterator end() const { return {this, size_}; }

  // `size` items, starting with number `first`.
  Items slice(int64_t first, int64_t step, size_t size) const;
  Items reversed() const { return slice(static_cast<int64_t>(size_) - 1, -1, size_); }

  // Like the sum of two texts, it reuses the spare room behind `left`.
  friend Items operator+(const Items& left, const Items& right);

 private:
  struct Storage {
    Vector<Value> values;
    int depth = 0;
  };

  std::shared_ptr<Storage> storage_;
  int64_t start_ = 0;
  int64_t step_ = 1;
  size_t size_ = 0;
};

// Python's list, tuple, range, generator and the views of a dict.
class Sequence final : public Object {
 public:
  static constexpr ObjectType kType = ObjectType::kSequence;

  // kGroup is the tuple (grouper, list) of `groupby`. kGenerator comes from filters such as `map`: it is
  // always true, has no length, and gives each item once.
  enum Kind { kList, kTuple, kGroup, kRange, kGenerator, kKeys, kValues, kItems };

  Sequence(Kind kind, Items items)
      : Object(kType, items.depth() + 1), kind_(kind), items_(std::move(items)) {}

  Kind kind() const { return kind_ == kGroup ? kTuple : kind_; }
  bool is_indexable() const { return kind_ <= kRange; }
  const Items& items() const { return items_; }

  // At most `count` items from the front, which a generator then forgets.
  Items take(size_t count);

  const char* type_name() const override;
  bool is_true() const override { return kind_ == kGenerator || !items_.empty(); }
  std::optional<Value> attribute(const Text& name) override;

 private:
  Kind kind_;
  Items items_;
};

Value sequence_of(Sequence::Kind kind, Items items);
inline Value list_of(Items items) { return sequence_of(Sequence::kList, std::move(items)); }
inline Value tuple_of(Items items) { return sequence_of(Sequence::kTuple, std::move(items)); }
inline Value generator_of(Items items) { return sequence_of(Sequence::kGenerator, std::move(items)); }

// The items if `value` is a tuple, or else the value alone.
Items tuple_or_single(const Value& value);

// How many of start, start + step, ... come before `stop`.
size_t count_steps(int64_t start, int64_t stop, int64_t step);

}  // namespace suri::jinja
