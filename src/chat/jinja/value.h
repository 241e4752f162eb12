#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <variant>

#include "chat/jinja/text.h"

namespace suri::jinja {

class Object;
struct Arguments;

// Python's integers have no bound. These hold whatever JSON brings, and overflow is an error.
using Integer = __int128;

// What a missing name, key or attribute gives. It prints as nothing, is false and empty, and fails if it is
// indexed, called or used in arithmetic.
struct Undefined {
  Text name;
  const char* owner = nullptr;  // the type that lacks `name`; null for a variable
};

// The `owner` of a method that would change its list or dict.
inline constexpr char kReadOnly[] = "read-only";

// A Python value. The default is None.
class Value {
 public:
  Value() = default;
  Value(Undefined undefined) : data_(std::move(undefined)) {}
  Value(bool boolean) : data_(boolean) {}
  Value(Integer integer) : data_(integer) {}
  Value(int integer) : data_(Integer{integer}) {}
  Value(int64_t integer) : data_(Integer{integer}) {}
  Value(size_t integer) : data_(Integer{integer}) {}
  Value(double number) : data_(number) {}
  Value(Text text) : data_(std::move(text)) {}
  Value(const void* pointer) = delete;  // it would become a boolean
  template <class Derived>
  Value(std::shared_ptr<Derived> object) : data_(std::shared_ptr<Object>(std::move(object))) {}

  // Out of line: these are used everywhere, and inlined they would double the code and the stack frames.
  Value(const Value& other);
  Value(Value&& other) noexcept;
  Value& operator=(const Value& other);
  Value& operator=(Value&& other) noexcept;
  ~Value();

  bool is_none() const { return std::holds_alternative<std::monostate>(data_); }
  bool is_undefined() const { return std::holds_alternative<Undefined>(data_); }
  bool is_boolean() const { return std::holds_alternative<bool>(data_); }
  bool is_integer() const { return std::holds_alternative<Integer>(data_) || is_boolean(); }
  bool is_float() const { return std::holds_alternative<double>(data_); }
  bool is_number() const { return is_integer() || is_float(); }

  // Null if the value is something else.
  const Text* text() const { return std::get_if<Text>(&data_); }
  Object* object() const {
    const auto* pointer = std::get_if<std::shared_ptr<Object>>(&data_);
    return pointer ? pointer->get() : nullptr;
  }
  template <class Derived>
  Derived* as() const;

  // These throw if the value is something else.
  Integer to_integer() const;
  int64_t to_index() const;  // an integer, clamped far outside any size
  double to_float() const;
  const Text& to_text() const;
  void require_defined() const;
  [[noreturn]] void refuse(const char* wanted) const;

  bool is_true() const;
  const char* type_name() const;
  int depth() const;

 private:
  std::variant<std::monostate, Undefined, bool, Integer, double, Text, std::shared_ptr<Object>> data_;
};

enum class ObjectType { kSequence, kDict, kNamespace, kLoop, kOther };

// A value that lives on the heap.
class Object : public std::enable_shared_from_this<Object> {
 public:
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;
  virtual ~Object() = default;

  ObjectType type() const { return type_; }
  int depth() const { return depth_; }

  virtual const char* type_name() const = 0;
  virtual bool is_true() const { return true; }
  virtual bool is_callable() const { return false; }
  virtual Value call(const Arguments& arguments);
  virtual std::optional<Value> attribute(const Text& name);

 protected:
  // `depth` exceeds that of every value held. Limiting it here bounds each recursion over values, their
  // destruction included, and rules out cycles. Namespaces, which can change, are left to NamespacePool.
  Object(ObjectType type, int depth);

 private:
  ObjectType type_;
  int depth_;
};

template <class Derived>
Derived* Value::as() const {
  Object* base = object();
  return base && base->type() == Derived::kType ? static_cast<Derived*>(base) : nullptr;
}

struct Arguments {
  Vector<Value> positional;
  Vector<std::pair<Text, Value>> named;

  const Value* find(std::string_view name) const;
};

}  // namespace suri::jinja
