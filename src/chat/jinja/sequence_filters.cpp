#include <algorithm>

#include "base/error.h"
#include "chat/jinja/access.h"
#include "chat/jinja/builtin.h"
#include "chat/jinja/characters.h"
#include "chat/jinja/comparison.h"
#include "chat/jinja/dict.h"
#include "chat/jinja/numbers.h"
#include "chat/jinja/operators.h"
#include "chat/jinja/printing.h"
#include "chat/jinja/text_algorithms.h"

namespace suri::jinja {
namespace {

// What a filter reads from each item: the item itself, or the end of a path such as "function.name".
class Selector {
 public:
  explicit Selector(const Value& path, bool ignore_case = false, Value fallback = {})
      : ignore_case_(ignore_case), fallback_(std::move(fallback)) {
    if (path.text()) {
      const Text dot(".");
      for (const Text& part : split(*path.text(), &dot, -1)) {
        const std::optional<Integer> index = parse_integer(part.view(), 10);
        keys_.push_back(index && is_decimal(part.view()[0]) ? Value(*index) : Value(part));
      }
    } else if (!path.is_none()) {
      keys_.push_back(path);
    }
  }

  Value operator()(Value item) const {
    for (const Value& key : keys_) {
      spend();
      item = get_item(item, key);
      if (item.is_undefined() && !fallback_.is_none()) item = fallback_;
    }
    return ignore_case_ && item.text() ? change_case(*item.text(), Casing::kLower) : item;
  }

 private:
  Vector<Value> keys_;
  bool ignore_case_;
  Value fallback_;
};

template <class Transform>
Vector<Value> transform_items(const Items& items, const Transform& transform) {
  Vector<Value> results;
  results.reserve(items.size());
  for (const Value& item : items) results.push_back(transform(item));
  return results;
}

template <class Key>
Items sort_items(const Items& items, const Key& key, bool descending) {
  Vector<Value> sorted;
  for (const size_t at : sorted_positions(transform_items(items, key), descending))
    sorted.push_back(items[at]);
  return sorted;
}

// What `map` and `select` pass on to the filter or test that they name.
Arguments arguments_after(const Arguments& arguments, ptrdiff_t count) {
  return {{arguments.positional.begin() + count, arguments.positional.end()}, arguments.named};
}

Value batch_filter(const Call& call) {
  const Items items = iterate(call.self);
  const auto width = static_cast<size_t>(std::max<int64_t>(call[0].to_index(), 0));
  if (width == 0) throw FormatError("'batch' needs a positive size");
  Vector<Value> rows;
  for (size_t first = 0; first < items.size(); first += width) {
    Items row = items.slice(static_cast<int64_t>(first), 1, std::min(width, items.size() - first));
    while (call.has(1) && row.size() < width) row = row + Vector<Value>{call[1]};
    rows.push_back(list_of(row));
  }
  return generator_of(std::move(rows));
}

Value slice_filter(const Call& call) {
  const Items items = iterate(call.self);
  const auto count = static_cast<size_t>(std::max<int64_t>(call[0].to_index(), 0));
  if (count == 0) throw FormatError("'slice' needs a positive count");
  Vector<Value> columns;
  for (size_t first = 0; columns.size() < count;) {
    const bool is_long = columns.size() < items.size() % count;
    const Items column = items.slice(static_cast<int64_t>(first), 1, items.size() / count + is_long);
    first += column.size();
    columns.push_back(list_of(call.has(1) && !is_long ? column + Vector<Value>{call[1]} : column));
  }
  return generator_of(std::move(columns));
}

Value dictsort_filter(const Call& call) {
  if (!call.self.as<Dict>()) call.self.refuse("a dict");
  const std::string_view by = call.has(1) ? call[1].to_text().view() : "key";
  if (by != "key" && by != "value") throw FormatError("'dictsort' sorts by 'key' or by 'value'");
  return list_of(
      sort_items(call.self.as<Dict>()->pairs(), Selector(by == "key" ? 0 : 1, !call.flag(0)), call.flag(2)));
}

Value first_filter(const Call& call) {
  if (call.self.text()) return get_item(call.self, 0);
  const Items items = call.self.as<Sequence>() ? call.self.as<Sequence>()->take(1) : iterate(call.self);
  return items.empty() ? Undefined{Text("first"), "empty sequence"} : items[0];
}

Value last_filter(const Call& call) {
  if (call.self.text()) return get_item(call.self, -1);
  const size_t size = length(call.self);
  return size == 0 ? Undefined{Text("last"), "empty sequence"} : iterate(call.self)[size - 1];
}

Value groupby_filter(const Call& call) {
  const Selector key(call[0], !call.flag(2), call.get(1));
  const Selector label(call[0], false, call.get(1));
  const Items items = sort_items(iterate(call.self), key, false);
  const Vector<Value> keys = transform_items(items, key);
  Vector<Value> groups;
  for (size_t first = 0, end = 1; first < keys.size(); first = end++) {
    while (end < keys.size() && equal(keys[first], keys[end])) ++end;
    const Value members = list_of(items.slice(static_cast<int64_t>(first), 1, end - first));
    groups.push_back(sequence_of(Sequence::kGroup, Vector<Value>{label(items[first]), members}));
  }
  return list_of(std::move(groups));
}

Value items_filter(const Call& call) {
  if (call.self.is_undefined()) return generator_of({});
  if (!call.self.as<Dict>()) call.self.refuse("a dict");
  return generator_of(call.self.as<Dict>()->pairs());
}

Value join_filter(const Call& call) {
  const Text separator = to_string(call.get(0, Text()));
  const Selector select(call.get(1));
  const Items items = iterate(call.self);
  TextBuilder out;
  for (size_t i = 0; i < items.size(); ++i) {
    if (i > 0) out.add(separator);
    out.add(to_string(select(items[i])));
  }
  return out.finish();
}

Value length_filter(const Call& call) { return length(call.self); }
Value list_filter(const Call& call) { return list_of(iterate(call.self)); }

Value map_filter(const Call& call) {
  if (!call.self.is_true()) return generator_of({});
  const Arguments& arguments = call.arguments;
  if (arguments.positional.empty()) {
    const Value* path = arguments.find("attribute");
    const Value* fallback = arguments.find("default");
    if (!path || arguments.named.size() > (fallback ? 2 : 1))
      throw FormatError("'map' needs a filter or an attribute");
    return generator_of(
        transform_items(iterate(call.self), Selector(*path, false, fallback ? *fallback : Value())));
  }
  const std::string_view name = arguments.positional[0].to_text().view();
  const Builtin* filter = find_filter(name);
  const Arguments rest = arguments_after(arguments, 1);
  // map('map', 'map', ...) over a string would otherwise descend once for each argument.
  if (rest.positional.size() > kMaxSyntaxDepth) DepthGuard::refuse(kMaxSyntaxDepth, "filters");
  return generator_of(transform_items(iterate(call.self), [&](const Value& item) {
    if (!filter) refuse_unknown_filter(name);
    return filter->call(item, rest);
  }));
}

template <Operator better>
Value extreme_filter(const Call& call) {
  const Items items = iterate(call.self);
  if (items.empty()) return Undefined{Text(better == Operator::kLess ? "min" : "max"), "empty sequence"};
  const Vector<Value> keys = transform_items(items, Selector(call.get(1), !call.flag(0)));
  size_t best = 0;
  for (size_t i = 1; i < keys.size(); ++i) {
    if (apply(better, keys[i], keys[best]).is_true()) best = i;
  }
  return items[best];
}

Value choose_items(const Call& call, bool wanted, bool by_attribute) {
  if (!call.self.is_true()) return generator_of({});
  const Vector<Value>& positional = call.arguments.positional;
  if (by_attribute && positional.empty()) throw FormatError("the filter needs the name of an attribute");
  const Selector select(by_attribute ? positional[0] : Value());
  const int name_at = by_attribute ? 1 : 0;
  const Text* name = std::ssize(positional) > name_at ? &positional[name_at].to_text() : nullptr;
  const Builtin* test = name ? find_test(name->view()) : nullptr;
  const Arguments rest = name ? arguments_after(call.arguments, name_at + 1) : Arguments();
  Vector<Value> chosen;
  for (Value item : iterate(call.self)) {
    if (name && !test) refuse_unknown_test(name->view());
    const Value subject = select(item);
    if ((test ? test->call(subject, rest) : subject).is_true() == wanted) chosen.push_back(std::move(item));
  }
  return generator_of(std::move(chosen));
}

Value select_filter(const Call& call) { return choose_items(call, true, false); }
Value reject_filter(const Call& call) { return choose_items(call, false, false); }
Value selectattr_filter(const Call& call) { return choose_items(call, true, true); }
Value rejectattr_filter(const Call& call) { return choose_items(call, false, true); }

Value reverse_filter(const Call& call) {
  if (call.self.text()) return get_slice(call.self, {}, {}, -1);
  const Sequence* sequence = call.self.as<Sequence>();
  const bool was_generator = sequence && sequence->kind() == Sequence::kGenerator;
  return sequence_of(was_generator ? Sequence::kList : Sequence::kGenerator, iterate(call.self).reversed());
}

Value sort_filter(const Call& call) {
  Vector<Selector> selectors;
  const Text comma(",");
  const Value paths = call.get(2);
  for (const Value& path : paths.text() ? Items(split(*paths.text(), &comma, -1)) : Vector<Value>{paths}) {
    selectors.emplace_back(path, !call.flag(1));
  }
  const auto key = [&](const Value& item) {
    Vector<Value> parts;
    for (const Selector& select : selectors) parts.push_back(select(item));
    return list_of(std::move(parts));
  };
  return list_of(sort_items(iterate(call.self), key, call.flag(0)));
}

Value sum_filter(const Call& call) {
  const Selector select(call.get(0));
  Value total = call.get(1, 0);
  for (const Value& item : iterate(call.self)) total = apply(Operator::kAdd, total, select(item));
  return total;
}

Value unique_filter(const Call& call) {
  const Selector key(call.get(1), !call.flag(0));
  Table seen;
  Vector<Value> kept;
  for (Value item : iterate(call.self)) {
    if (seen.set(key(item), {})) kept.push_back(std::move(item));
  }
  return generator_of(std::move(kept));
}

constexpr Builtin kSequenceFilters[] = {
    {"batch", {"linecount", "fill_with?"}, batch_filter},
    {"count", {}, length_filter},
    {"dictsort", {"case_sensitive?", "by?", "reverse?"}, dictsort_filter},
    {"first", {}, first_filter},
    {"groupby", {"attribute", "default?", "case_sensitive?"}, groupby_filter},
    {"items", {}, items_filter},
    {"join", {"d?", "attribute?"}, join_filter},
    {"last", {}, last_filter},
    {"length", {}, length_filter},
    {"list", {}, list_filter},
    {"map", {"*"}, map_filter},
    {"max", {"case_sensitive?", "attribute?"}, extreme_filter<Operator::kGreater>},
    {"min", {"case_sensitive?", "attribute?"}, extreme_filter<Operator::kLess>},
    {"reject", {"*"}, reject_filter},
    {"rejectattr", {"*"}, rejectattr_filter},
    {"reverse", {}, reverse_filter},
    {"select", {"*"}, select_filter},
    {"selectattr", {"*"}, selectattr_filter},
    {"slice", {"slices", "fill_with?"}, slice_filter},
    {"sort", {"reverse?", "case_sensitive?", "attribute?"}, sort_filter},
    {"sum", {"attribute?", "start?"}, sum_filter},
    {"unique", {"case_sensitive?", "attribute?"}, unique_filter},
};

}  // namespace

Builtins sequence_filters() { return kSequenceFilters; }

}  // namespace suri::jinja
