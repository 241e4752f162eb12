#include "chat/jinja/scopes.h"

#include "base/error.h"

namespace suri::jinja {
namespace {

constexpr size_t kBindingsPerStep = 8;

}  // namespace

Scopes::Scopes(Vector<Value> outermost) : outermost_(std::move(outermost)), scopes_(1) {}

Scopes::Inner::Inner(Scopes& scopes, Handle parent) : scopes_(scopes) {
  spend();
  if (parent.index >= scopes.scopes_.size() || scopes.scopes_[parent.index].serial != parent.serial) {
    throw UnsupportedError("a macro or loop is used after the block that defines it has ended");
  }
  scopes.scopes_.push_back({parent.index, scopes.bindings_.size(), ++scopes.opened_});
}

Scopes::Inner::~Inner() {
  while (scopes_.bindings_.size() > scopes_.scopes_.back().first_binding) scopes_.bindings_.pop_back();
  scopes_.scopes_.pop_back();
}

const Value& Scopes::get(Symbol symbol) const {
  size_t searched = 0;
  const Value* found = nullptr;
  for (size_t index = scopes_.size() - 1; index > 0 && !found; index = scopes_[index].parent) {
    const size_t begin = scopes_[index].first_binding;
    const size_t end = index + 1 < scopes_.size() ? scopes_[index + 1].first_binding : bindings_.size();
    searched += 1 + end - begin;
    for (size_t i = begin; i < end && !found; ++i) {
      if (bindings_[i].symbol == symbol) found = &bindings_[i].value;
    }
  }
  spend(searched / kBindingsPerStep);
  return found ? *found : outermost_[symbol];
}

void Scopes::set(Symbol symbol, Value value) {
  if (scopes_.size() == 1) {
    outermost_[symbol] = std::move(value);
    return;
  }
  const size_t begin = scopes_.back().first_binding;
  spend(1 + (bindings_.size() - begin) / kBindingsPerStep);
  for (size_t i = begin; i < bindings_.size(); ++i) {
    if (bindings_[i].symbol != symbol) continue;
    bindings_[i].value = std::move(value);
    return;
  }
  bindings_.push_back({std::move(value), symbol});
}

}  // namespace suri::jinja
