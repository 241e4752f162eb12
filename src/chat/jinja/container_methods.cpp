#include "base/error.h"
#include "chat/jinja/builtin.h"
#include "chat/jinja/comparison.h"
#include "chat/jinja/dict.h"

namespace suri::jinja {
namespace {

const Dict& own_dict(const Call& call) { return *call.self.as<Dict>(); }
const Items& own_items(const Call& call) { return call.self.as<Sequence>()->items(); }

Value dict_get(const Call& call) {
  const Value* value = own_dict(call).table().find(call[0]);
  return value ? *value : call.get(1);
}

Value dict_copy(const Call& call) { return make<Dict>(own_dict(call).table()); }
Value dict_items(const Call& call) { return sequence_of(Sequence::kItems, own_dict(call).pairs()); }
Value dict_keys(const Call& call) { return sequence_of(Sequence::kKeys, own_dict(call).keys()); }
Value dict_values(const Call& call) { return sequence_of(Sequence::kValues, own_dict(call).values()); }

Value list_copy(const Call& call) { return list_of(own_items(call)); }

Value list_count(const Call& call) {
  size_t count = 0;
  for (const Value& item : own_items(call)) count += equal(item, call[0]);
  return count;
}

Value list_index(const Call& call) {
  const Items& items = own_items(call);
  const auto size = static_cast<int64_t>(items.size());
  const auto resolve = [&](int64_t index) {
    return std::clamp<int64_t>(index < 0 ? index + size : index, 0, size);
  };
  const int64_t end = resolve(call.index(2, size));
  for (int64_t i = resolve(call.index(1, 0)); i < end; ++i) {
    if (equal(items[i], call[0])) return i;
  }
  throw FormatError("'index': the value is not in the list");
}

constexpr Builtin kDictMethods[] = {
    {"copy", {}, dict_copy},
    {"get", {"key", "default?"}, dict_get},
    {"items", {}, dict_items},
    {"keys", {}, dict_keys},
    {"values", {}, dict_values},
    // These would change the dict.
    {"clear"},
    {"pop"},
    {"popitem"},
    {"setdefault"},
    {"update"},
};

constexpr Builtin kListMethods[] = {
    {"copy", {}, list_copy},
    {"count", {"value"}, list_count},
    {"index", {"value", "start?", "stop?"}, list_index},
    // These would change the list.
    {"append"},
    {"clear"},
    {"extend"},
    {"insert"},
    {"pop"},
    {"remove"},
    {"reverse"},
    {"sort"},
};

}  // namespace

Builtins dict_methods() { return kDictMethods; }
Builtins list_methods() { return kListMethods; }

}  // namespace suri::jinja
