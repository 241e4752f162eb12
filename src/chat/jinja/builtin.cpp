#include "chat/jinja/builtin.h"

#include "base/error.h"

namespace suri::jinja {
namespace {

class Function final : public Object {
 public:
  Function(int depth, std::function<Value(const Arguments&)> body)
      : Object(ObjectType::kOther, depth + 1), body_(std::move(body)) {}

  const char* type_name() const override { return "function"; }
  bool is_callable() const override { return true; }
  Value call(const Arguments& arguments) override { return body_(arguments); }

 private:
  std::function<Value(const Arguments&)> body_;
};

const Builtin* find_builtin(Builtins table, std::string_view name) {
  spend(table.size() / 8);
  for (const Builtin& builtin : table) {
    if (builtin.name == name) return &builtin;
  }
  return nullptr;
}

}  // namespace

Value Builtin::call(const Value& self, const Arguments& arguments) const {
  spend(2);
  Call bound{self, arguments};
  if (parameters[0] == "*") return run(bound);
  size_t used = 0;
  for (size_t i = 0; i < parameters.size() && !parameters[i].empty(); ++i) {
    const bool optional = parameters[i].ends_with('?');
    const std::string_view parameter = parameters[i].substr(0, parameters[i].size() - optional);
    bound.given[i] = i < arguments.positional.size() ? &arguments.positional[i] : arguments.find(parameter);
    if (!bound.given[i] && !optional) throw FormatError("'{}' needs the argument '{}'", name, parameter);
    used += bound.given[i] != nullptr;
  }
  if (used != arguments.positional.size() + arguments.named.size()) {
    throw FormatError("'{}' got an argument that it does not take", name);
  }
  return run(bound);
}

const Builtin* find_filter(std::string_view name) {
  for (const Builtins table : {text_filters(), sequence_filters(), value_filters()}) {
    if (const Builtin* filter = find_builtin(table, name)) return filter;
  }
  return nullptr;
}

const Builtin* find_test(std::string_view name) { return find_builtin(value_tests(), name); }

void refuse_unknown_filter(std::string_view name) {
  for (const std::string_view known :
       {"filesizeformat", "pprint", "random", "striptags", "urlize", "wordwrap", "xmlattr"}) {
    if (name == known) throw UnsupportedError("the filter '{}' is not supported", name);
  }
  throw FormatError("no filter is named {}", quote(name));
}

void refuse_unknown_test(std::string_view name) { throw FormatError("no test is named {}", quote(name)); }

std::optional<Value> bind_method(const Value& self, Builtins methods, const Text& name) {
  const Builtin* method = find_builtin(methods, name.view());
  if (!method) return std::nullopt;
  if (!method->run) return Undefined{name, kReadOnly};
  return make_function(self.depth(),
                       [self, method](const Arguments& arguments) { return method->call(self, arguments); });
}

Value make_function(int depth, std::function<Value(const Arguments&)> body) {
  spend(3);  // for the closure's own allocation
  return make<Function>(depth, std::move(body));
}

Value call_value(const Value& callee, const Arguments& arguments) {
  if (!callee.object()) callee.refuse("something to call");
  return callee.object()->call(arguments);
}

}  // namespace suri::jinja
