#include "chat/jinja/access.h"
#include "chat/jinja/builtin.h"
#include "chat/jinja/comparison.h"
#include "chat/jinja/dict.h"
#include "chat/jinja/operators.h"
#include "chat/jinja/printing.h"

namespace suri::jinja {
namespace {

template <Operator op>
Value operator_test(const Call& call) {
  return apply(op, call.self, call[0]);
}

template <bool (Value::*is)() const>
Value type_test(const Call& call) {
  return (call.self.*is)();
}

bool leaves_remainder(const Value& value, const Value& divisor, int remainder) {
  return equal(apply(Operator::kModulo, value, divisor), remainder);
}

Value ask_string(const Value& value, std::string_view method) {
  return call_value(get_attribute(to_string(value), Text(method)), {});
}

Value callable_test(const Call& call) {
  return call.self.is_undefined() || (call.self.object() && call.self.object()->is_callable());
}

// Whatever has a length and can be indexed, which in Jinja2 includes dicts and Undefined.
Value sequence_test(const Call& call) {
  const Sequence* sequence = call.self.as<Sequence>();
  return sequence ? sequence->is_indexable() : is_iterable(call.self);
}

Value defined_test(const Call& call) { return !call.self.is_undefined(); }
Value divisibleby_test(const Call& call) { return leaves_remainder(call.self, call[0], 0); }
Value escaped_test(const Call& call) { return call.self.text() && call.self.text()->is_markup(); }
Value even_test(const Call& call) { return leaves_remainder(call.self, 2, 0); }
Value false_test(const Call& call) { return identical(call.self, false); }
Value filter_test(const Call& call) { return call.self.text() && find_filter(call.self.text()->view()); }
Value integer_test(const Call& call) { return call.self.is_integer() && !call.self.is_boolean(); }
Value iterable_test(const Call& call) { return is_iterable(call.self); }
Value lower_test(const Call& call) { return ask_string(call.self, "islower"); }
Value mapping_test(const Call& call) { return call.self.as<Dict>() != nullptr; }
Value odd_test(const Call& call) { return leaves_remainder(call.self, 2, 1); }
Value sameas_test(const Call& call) { return identical(call.self, call[0]); }
Value string_test(const Call& call) { return call.self.text() != nullptr; }
Value test_test(const Call& call) { return call.self.text() && find_test(call.self.text()->view()); }
Value true_test(const Call& call) { return identical(call.self, true); }
Value upper_test(const Call& call) { return ask_string(call.self, "isupper"); }

constexpr Builtin kValueTests[] = {
    {"!=", {"other"}, operator_test<Operator::kNotEqual>},
    {"<", {"other"}, operator_test<Operator::kLess>},
    {"<=", {"other"}, operator_test<Operator::kLessOrEqual>},
    {"==", {"other"}, operator_test<Operator::kEqual>},
    {">", {"other"}, operator_test<Operator::kGreater>},
    {">=", {"other"}, operator_test<Operator::kGreaterOrEqual>},
    {"boolean", {}, type_test<&Value::is_boolean>},
    {"callable", {}, callable_test},
    {"defined", {}, defined_test},
    {"divisibleby", {"num"}, divisibleby_test},
    {"eq", {"other"}, operator_test<Operator::kEqual>},
    {"equalto", {"other"}, operator_test<Operator::kEqual>},
    {"escaped", {}, escaped_test},
    {"even", {}, even_test},
    {"false", {}, false_test},
    {"filter", {}, filter_test},
    {"float", {}, type_test<&Value::is_float>},
    {"ge", {"other"}, operator_test<Operator::kGreaterOrEqual>},
    {"greaterthan", {"other"}, operator_test<Operator::kGreater>},
    {"gt", {"other"}, operator_test<Operator::kGreater>},
    {"in", {"seq"}, operator_test<Operator::kIn>},
    {"integer", {}, integer_test},
    {"iterable", {}, iterable_test},
    {"le", {"other"}, operator_test<Operator::kLessOrEqual>},
    {"lessthan", {"other"}, operator_test<Operator::kLess>},
    {"lower", {}, lower_test},
    {"lt", {"other"}, operator_test<Operator::kLess>},
    {"mapping", {}, mapping_test},
    {"ne", {"other"}, operator_test<Operator::kNotEqual>},
    {"none", {}, type_test<&Value::is_none>},
    {"number", {}, type_test<&Value::is_number>},
    {"odd", {}, odd_test},
    {"sameas", {"other"}, sameas_test},
    {"sequence", {}, sequence_test},
    {"string", {}, string_test},
    {"test", {}, test_test},
    {"true", {}, true_test},
    {"undefined", {}, type_test<&Value::is_undefined>},
    {"upper", {}, upper_test},
};

}  // namespace

Builtins value_tests() { return kValueTests; }

}  // namespace suri::jinja
