#pragma once

#include <cstdint>

#include "chat/jinja/syntax.h"

namespace suri::jinja {

// The variables of a running template. Scopes form a stack, but each looks up names through its own parent,
// which for a macro is the scope where the macro was defined.
class Scopes {
 public:
  // Names a scope without keeping it alive, so a macro and its scope form no cycle.
  struct Handle {
    size_t index = 0;
    uint64_t serial = 0;
  };

  // Opens a scope while it lives.
  class Inner {
   public:
    Inner(Scopes& scopes, Handle parent);  // throws if the parent has ended
    explicit Inner(Scopes& scopes) : Inner(scopes, scopes.current()) {}
    Inner(const Inner&) = delete;
    Inner& operator=(const Inner&) = delete;
    ~Inner();

   private:
    Scopes& scopes_;
  };

  // `outermost` has a value for every symbol.
  explicit Scopes(Vector<Value> outermost);

  Handle current() const { return {scopes_.size() - 1, scopes_.back().serial}; }
  const Value& get(Symbol symbol) const;
  void set(Symbol symbol, Value value);  // in the current scope

 private:
  struct Scope {
    size_t parent;
    size_t first_binding;
    uint64_t serial;
  };
  struct Binding {
    Value value;
    Symbol symbol;
  };

  Vector<Value> outermost_;
  Vector<Scope> scopes_;
  Vector<Binding> bindings_;  // of the inner scopes, one after another
  uint64_t opened_ = 0;
};

}  // namespace suri::jinja
