#include "chat/jinja/value.h"

#include <algorithm>

#include "base/error.h"

namespace suri::jinja {

Value::Value(const Value& other) = default;
Value::Value(Value&& other) noexcept = default;
Value& Value::operator=(const Value& other) = default;
Value& Value::operator=(Value&& other) noexcept = default;
Value::~Value() = default;

Integer Value::to_integer() const {
  if (const auto* integer = std::get_if<Integer>(&data_)) return *integer;
  if (const auto* boolean = std::get_if<bool>(&data_)) return *boolean;
  refuse("an integer");
}

int64_t Value::to_index() const {
  constexpr Integer kBound = Integer{1} << 60;
  return static_cast<int64_t>(std::clamp(to_integer(), -kBound, kBound));
}

double Value::to_float() const {
  if (const auto* number = std::get_if<double>(&data_)) return *number;
  if (!is_integer()) refuse("a number");
  return static_cast<double>(to_integer());
}

const Text& Value::to_text() const {
  if (!text()) refuse("a string");
  return *text();
}

void Value::require_defined() const {
  const auto* undefined = std::get_if<Undefined>(&data_);
  if (!undefined) return;
  if (undefined->name.empty()) throw FormatError("the value is undefined");
  const std::string name = quote(undefined->name.view());
  if (!undefined->owner) throw FormatError("{} is undefined", name);
  if (undefined->owner == &kReadOnly[0]) {
    throw FormatError("{} is not allowed: a template cannot change a list or a dict", name);
  }
  throw FormatError("{} is undefined: the {} has no such attribute or item", name, undefined->owner);
}

void Value::refuse(const char* wanted) const {
  require_defined();
  throw FormatError("expected {}, not '{}'", wanted, type_name());
}

bool Value::is_true() const {
  if (const auto* boolean = std::get_if<bool>(&data_)) return *boolean;
  if (text()) return !text()->empty();
  if (object()) return object()->is_true();
  return is_number() && to_float() != 0;
}

const char* Value::type_name() const {
  if (object()) return object()->type_name();
  if (text()) return "str";
  if (is_boolean()) return "bool";
  if (is_integer()) return "int";
  if (is_float()) return "float";
  return is_none() ? "NoneType" : "Undefined";
}

int Value::depth() const { return object() ? object()->depth() : 0; }

Object::Object(ObjectType type, int depth) : type_(type), depth_(depth) {
  if (depth > kMaxValueDepth) DepthGuard::refuse(kMaxValueDepth, "values");
}

Value Object::call(const Arguments& /*arguments*/) { throw FormatError("cannot call a '{}'", type_name()); }

std::optional<Value> Object::attribute(const Text& /*name*/) { return std::nullopt; }

const Value* Arguments::find(std::string_view name) const {
  for (const auto& [key, value] : named) {
    spend_on_bytes(name.size());
    if (key.view() == name) return &value;
  }
  return nullptr;
}

}  // namespace suri::jinja
