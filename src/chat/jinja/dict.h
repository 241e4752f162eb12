#pragma once

#include <cstdint>
#include <memory>

#include "chat/jinja/sequence.h"
#include "chat/jinja/value.h"

namespace suri::jinja {

// A hash table that keeps the order of insertion. Its functions throw on a key that Python cannot hash.
class Table {
 public:
  struct Entry {
    Value key;
    Value value;
  };

  const Vector<Entry>& entries() const { return entries_; }
  const Value* find(const Value& key) const;
  bool set(Value key, Value value);  // returns whether the key is new
  int depth() const;

 private:
  size_t position(const Value& key) const;  // the number of entries if the key is missing
  void index_entry(size_t entry);

  Vector<Entry> entries_;
  Vector<uint32_t> slots_;  // open addressing: an entry's position + 1, or 0; unused while the table is small
};

class Dict final : public Object {
 public:
  static constexpr ObjectType kType = ObjectType::kDict;

  explicit Dict(Table table) : Object(kType, table.depth() + 1), table_(std::move(table)) {}

  const Table& table() const { return table_; }
  Items keys() const;
  Items values() const;
  Items pairs() const;

  const char* type_name() const override { return "dict"; }
  bool is_true() const override { return !table_.entries().empty(); }

 private:
  Table table_;
};

// The one object that a template can change. Made only by a NamespacePool.
class Namespace final : public Object {
 public:
  static constexpr ObjectType kType = ObjectType::kNamespace;

  Namespace() : Object(kType, 0) {}

  const char* type_name() const override { return "Namespace"; }
  std::optional<Value> attribute(const Text& name) override;

  Table table;
};

// Namespaces can form cycles and chains of any length. The pool holds each one, so that freeing a value
// never descends into a namespace, and empties them all in the end.
class NamespacePool {
 public:
  NamespacePool() = default;
  NamespacePool(const NamespacePool&) = delete;
  NamespacePool& operator=(const NamespacePool&) = delete;
  ~NamespacePool();

  std::shared_ptr<Namespace> create();

 private:
  Vector<std::shared_ptr<Namespace>> namespaces_;
  size_t next_sweep_ = 0;
};

}  // namespace suri::jinja
