#include "chat/jinja/dict.h"

#include <algorithm>
#include <bit>

#include "chat/jinja/comparison.h"

namespace suri::jinja {
namespace {

constexpr size_t kMaxUnindexedEntries = 8;

template <class Pick>
Items pick_from_entries(const Table& table, Pick pick) {
  Vector<Value> values;
  values.reserve(table.entries().size());
  for (const Table::Entry& entry : table.entries()) values.push_back(pick(entry));
  return values;
}

}  // namespace

size_t Table::position(const Value& key) const {
  if (slots_.empty()) {
    if (key.object()) hash(key);  // refuses a list as a key
    size_t at = 0;
    while (at < entries_.size() && !equal(entries_[at].key, key)) ++at;
    return at;
  }
  const size_t mask = slots_.size() - 1;
  for (size_t slot = hash(key) & mask; slots_[slot] != 0; slot = (slot + 1) & mask) {
    if (equal(entries_[slots_[slot] - 1].key, key)) return slots_[slot] - 1;
  }
  return entries_.size();
}

void Table::index_entry(size_t entry) {
  const size_t mask = slots_.size() - 1;
  size_t slot = hash(entries_[entry].key) & mask;
  for (; slots_[slot] != 0; slot = (slot + 1) & mask) spend();
  slots_[slot] = entry + 1;
}

const Value* Table::find(const Value& key) const {
  const size_t at = position(key);
  return at < entries_.size() ? &entries_[at].value : nullptr;
}

bool Table::set(Value key, Value value) {
  const size_t at = position(key);
  if (at < entries_.size()) {
    entries_[at].value = std::move(value);
    return false;
  }
  entries_.push_back({std::move(key), std::move(value)});
  if (entries_.size() <= kMaxUnindexedEntries) return true;
  if (entries_.size() * 2 > slots_.size()) {
    slots_.assign(std::bit_ceil(entries_.size() * 3), 0);
    for (size_t i = 0; i < at; ++i) index_entry(i);
  }
  index_entry(at);
  return true;
}

int Table::depth() const {
  int deepest = 0;
  for (const Entry& entry : entries_) deepest = std::max({deepest, entry.key.depth(), entry.value.depth()});
  return deepest;
}

Items Dict::keys() const {
  return pick_from_entries(table_, [](const Table::Entry& entry) { return entry.key; });
}

Items Dict::values() const {
  return pick_from_entries(table_, [](const Table::Entry& entry) { return entry.value; });
}

Items Dict::pairs() const {
  return pick_from_entries(table_, [](const Table::Entry& entry) {
    return tuple_of(Vector<Value>{entry.key, entry.value});
  });
}

std::optional<Value> Namespace::attribute(const Text& name) {
  const Value* value = table.find(name);
  if (!value || name.view().starts_with('_')) return std::nullopt;  // Jinja2's sandbox hides private names
  return *value;
}

NamespacePool::~NamespacePool() {
  for (const auto& space : namespaces_) space->table = {};
}

std::shared_ptr<Namespace> NamespacePool::create() {
  if (namespaces_.size() >= next_sweep_) {
    std::erase_if(namespaces_, [](const auto& space) { return space.use_count() == 1; });
    next_sweep_ = 2 * namespaces_.size() + 16;
  }
  return namespaces_.emplace_back(make<Namespace>());
}

}  // namespace suri::jinja
