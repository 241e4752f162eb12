#pragma once

#include <functional>
#include <memory>

#include "chat/jinja/dict.h"
#include "chat/jinja/sequence.h"

namespace suri::jinja {

// The variable `loop`.
class Loop final : public Object {
 public:
  static constexpr ObjectType kType = ObjectType::kLoop;

  // `level` counts the recursive calls around this loop.
  Loop(Items source, int level, NamespacePool& namespaces);

  // Moves to the next item, if there is one.
  std::optional<Value> next();

  size_t length();

  const char* type_name() const override { return "loop"; }
  bool is_callable() const override { return true; }
  Value call(const Arguments& arguments) override;
  std::optional<Value> attribute(const Text& name) override;

  // The condition of `for ... if`. It is asked as late as possible, since the body may change what it reads.
  std::function<bool(const Value&)> accept;
  // What `loop(items)` does in a recursive loop.
  std::function<Value(const Value&)> recurse;

 private:
  bool has_item(size_t index);
  Value item(size_t index) const { return accept ? accepted_[index] : source_[index]; }
  Value cycle(const Arguments& arguments) const;
  Value changed(const Arguments& arguments);

  Items source_;
  size_t tested_ = 0;  // how many of the source's items `accept` has seen
  Vector<Value> accepted_;
  size_t visited_ = 0;  // `loop.index`
  int level_;
  NamespacePool& namespaces_;
  std::shared_ptr<Namespace> memory_;  // for `loop.changed`, which may be given the loop itself
};

}  // namespace suri::jinja
