#pragma once

#include <array>
#include <functional>
#include <span>
#include <string_view>

#include "chat/jinja/value.h"

namespace suri::jinja {

class NamespacePool;

inline constexpr size_t kMaxBuiltinParameters = 4;

// The arguments of a filter, test or method, matched to its parameters.
struct Call {
  const Value& self;  // what is filtered or tested, or whose method this is
  const Arguments& arguments;
  std::array<const Value*, kMaxBuiltinParameters> given{};  // null for an optional parameter left out

  const Value& operator[](size_t parameter) const { return *given[parameter]; }
  Value get(size_t parameter, const Value& fallback = {}) const {
    return given[parameter] ? *given[parameter] : fallback;
  }

  // For these, None counts as left out.
  bool has(size_t parameter) const { return given[parameter] && !given[parameter]->is_none(); }
  bool flag(size_t parameter) const { return has(parameter) && given[parameter]->is_true(); }
  int64_t index(size_t parameter, int64_t fallback) const {
    return has(parameter) ? given[parameter]->to_index() : fallback;
  }
  const Text* text(size_t parameter) const { return has(parameter) ? &given[parameter]->to_text() : nullptr; }
};

struct Builtin {
  std::string_view name;
  // An optional one ends in '?'. A lone "*" takes anything, and leaves it in Call::arguments.
  std::array<std::string_view, kMaxBuiltinParameters> parameters;
  // Null for a method that the sandbox hides because it would change its object.
  Value (*run)(const Call&) = nullptr;

  Value call(const Value& self, const Arguments& arguments) const;
};

using Builtins = std::span<const Builtin>;

// Each table has its own file.
Builtins text_filters();
Builtins sequence_filters();
Builtins value_filters();
Builtins value_tests();
Builtins string_methods();
Builtins list_methods();
Builtins dict_methods();

// Null if there is none.
const Builtin* find_filter(std::string_view name);
const Builtin* find_test(std::string_view name);
[[noreturn]] void refuse_unknown_filter(std::string_view name);
[[noreturn]] void refuse_unknown_test(std::string_view name);

std::optional<Value> bind_method(const Value& self, Builtins methods, const Text& name);

// range, namespace, raise_exception and the like.
std::optional<Value> find_global(std::string_view name, NamespacePool& namespaces);

// `depth` is that of the deepest value that `body` holds.
Value make_function(int depth, std::function<Value(const Arguments&)> body);

Value call_value(const Value& callee, const Arguments& arguments);

}  // namespace suri::jinja
