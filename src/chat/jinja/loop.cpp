#include "chat/jinja/loop.h"

#include "base/error.h"
#include "chat/jinja/builtin.h"
#include "chat/jinja/comparison.h"

namespace suri::jinja {

Loop::Loop(Items source, int level, NamespacePool& namespaces)
    : Object(kType, source.depth() + 1), source_(std::move(source)), level_(level), namespaces_(namespaces) {}

bool Loop::has_item(size_t index) {
  if (!accept) return index < source_.size();
  while (index >= accepted_.size() && tested_ < source_.size()) {
    Value candidate = source_[tested_++];
    if (accept(candidate)) accepted_.push_back(std::move(candidate));
  }
  return index < accepted_.size();
}

std::optional<Value> Loop::next() {
  if (!has_item(visited_)) return std::nullopt;
  return item(visited_++);
}

size_t Loop::length() {
  has_item(source_.size());
  return accept ? accepted_.size() : source_.size();
}

Value Loop::call(const Arguments& arguments) {
  if (!recurse) throw FormatError("only a loop marked 'recursive' can be called");
  if (arguments.positional.size() != 1 || !arguments.named.empty())
    throw FormatError("'loop' takes one argument");
  return recurse(arguments.positional[0]);
}

Value Loop::cycle(const Arguments& arguments) const {
  if (arguments.positional.empty()) throw FormatError("'loop.cycle' needs at least one item");
  return arguments.positional[(visited_ - 1) % arguments.positional.size()];
}

Value Loop::changed(const Arguments& arguments) {
  if (!memory_) memory_ = namespaces_.create();
  const Value current = tuple_of(arguments.positional);
  const Value* previous = memory_->table.find({});
  const bool differs = !previous || !equal(*previous, current);
  memory_->table.set({}, current);
  return differs;
}

std::optional<Value> Loop::attribute(const Text& name) {
  const std::string_view key = name.view();
  if (key == "index0") return visited_ - 1;
  if (key == "index") return visited_;
  if (key == "first") return visited_ == 1;
  if (key == "last") return !has_item(visited_);
  if (key == "length") return length();
  if (key == "revindex0") return length() - visited_;
  if (key == "revindex") return length() - visited_ + 1;
  if (key == "depth0") return level_;
  if (key == "depth") return level_ + 1;
  if (key == "previtem" && visited_ > 1) return item(visited_ - 2);
  if (key == "nextitem" && has_item(visited_)) return item(visited_);
  if (key != "cycle" && key != "changed") return std::nullopt;
  return make_function(
      depth(), [this, cycles = key == "cycle", alive = shared_from_this()](const Arguments& arguments) {
        return cycles ? cycle(arguments) : changed(arguments);
      });
}

}  // namespace suri::jinja
