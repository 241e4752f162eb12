#include "base/error.h"
#include "chat/jinja/access.h"
#include "chat/jinja/builtin.h"
#include "chat/jinja/evaluator.h"
#include "chat/jinja/printing.h"

namespace suri::jinja {
namespace {

void add_named_argument(Arguments& arguments, const Text& name, const Value& value) {
  if (arguments.find(name.view())) throw FormatError("the argument {} is given twice", quote(name.view()));
  arguments.named.emplace_back(name, value);
}

void add_argument(Arguments& arguments, const Expression& argument, Value value) {
  if (argument.kind == Expression::kNamed) {
    add_named_argument(arguments, argument.constant.to_text(), value);
  } else if (argument.kind == Expression::kSpread) {
    for (Value item : iterate(value)) arguments.positional.push_back(std::move(item));
  } else if (argument.kind == Expression::kSpreadNamed) {
    if (!value.as<Dict>()) value.refuse("a dict after **");
    for (const Table::Entry& entry : value.as<Dict>()->table().entries()) {
      add_named_argument(arguments, entry.key.to_text(), entry.value);
    }
  } else {
    arguments.positional.push_back(std::move(value));
  }
}

}  // namespace

// Each case has its own function, to keep this frame small: it is on the stack once for every level.
Value Evaluator::evaluate(const Expression& expression) {
  spend();
  if (expression.kind == Expression::kConstant) return expression.constant;
  if (expression.kind == Expression::kVariable) return scopes_.get(expression.symbol);
  const DepthGuard guard = descend();
  switch (expression.kind) {
    case Expression::kList:
    case Expression::kTuple:
      return evaluate_sequence(expression);
    case Expression::kDict:
      return evaluate_dict(expression);
    case Expression::kItem:
    case Expression::kArithmetic:
      return evaluate_binary(expression);
    case Expression::kSlice:
      return evaluate_slice(expression);
    case Expression::kCall:
    case Expression::kFilter:
    case Expression::kTest:
      return evaluate_call(expression);
    case Expression::kConcatenate:
      return evaluate_concatenation(expression);
    case Expression::kCompare:
      return evaluate_comparison(expression);
    case Expression::kAnd:
    case Expression::kOr:
    case Expression::kConditional:
      return evaluate_logic(expression);
    default:
      return evaluate_unary(expression);
  }
}

Value Evaluator::evaluate_sequence(const Expression& expression) {
  Vector<Value> items;
  items.reserve(expression.operands.size());
  for (const ExpressionPtr& operand : expression.operands) items.push_back(evaluate(*operand));
  return sequence_of(expression.kind == Expression::kList ? Sequence::kList : Sequence::kTuple,
                     std::move(items));
}

Value Evaluator::evaluate_dict(const Expression& expression) {
  Table table;
  for (size_t i = 0; i < expression.operands.size(); i += 2) {
    Value key = evaluate(*expression.operands[i]);
    table.set(std::move(key), evaluate(*expression.operands[i + 1]));
  }
  return make<Dict>(std::move(table));
}

Value Evaluator::evaluate_unary(const Expression& expression) {
  Value operand = evaluate(*expression.operands[0]);
  line_ = expression.line;
  switch (expression.kind) {
    case Expression::kAttribute:
      return get_attribute(operand, expression.constant.to_text());
    case Expression::kNot:
      return !operand.is_true();
    case Expression::kMinus:
      return negate(operand);
    case Expression::kPlus:
      return operand.is_integer() ? Value(operand.to_integer()) : Value(operand.to_float());
    default:
      return operand;  // wrapped as an argument
  }
}

Value Evaluator::evaluate_binary(const Expression& expression) {
  const Value left = evaluate(*expression.operands[0]);
  const Value right = evaluate(*expression.operands[1]);
  line_ = expression.line;
  return expression.kind == Expression::kItem ? get_item(left, right) : apply(expression.op, left, right);
}

Value Evaluator::evaluate_slice(const Expression& expression) {
  const Value value = evaluate(*expression.operands[0]);
  const Value start = evaluate(*expression.operands[1]);
  const Value stop = evaluate(*expression.operands[2]);
  const Value step = evaluate(*expression.operands[3]);
  line_ = expression.line;
  return get_slice(value, start, stop, step);
}

Arguments Evaluator::evaluate_arguments(const Expression& call) {
  Arguments arguments;
  for (size_t i = 1; i < call.operands.size(); ++i) {
    add_argument(arguments, *call.operands[i], evaluate(*call.operands[i]));
  }
  return arguments;
}

Value Evaluator::evaluate_call(const Expression& expression, const Value* caller) {
  const Value subject = evaluate(*expression.operands[0]);
  Arguments arguments = evaluate_arguments(expression);
  if (caller) add_named_argument(arguments, syntax_.names[kCallerSymbol], *caller);
  line_ = expression.line;
  if (expression.kind == Expression::kCall) return call_value(subject, arguments);
  if (expression.builtin) return expression.builtin->call(subject, arguments);
  if (expression.kind == Expression::kTest) refuse_unknown_test(expression.constant.to_text().view());
  refuse_unknown_filter(expression.constant.to_text().view());
}

Value Evaluator::evaluate_concatenation(const Expression& expression) {
  Text result;
  for (const ExpressionPtr& operand : expression.operands) result = result + to_string(evaluate(*operand));
  return result;
}

Value Evaluator::evaluate_comparison(const Expression& expression) {
  Value left = evaluate(*expression.operands[0]);
  for (size_t i = 1; i < expression.operands.size(); ++i) {
    const Expression& link = *expression.operands[i];
    Value right = evaluate(*link.operands[0]);
    line_ = link.line;
    if (!apply(link.op, left, right).is_true()) return false;
    left = std::move(right);
  }
  return true;
}

Value Evaluator::evaluate_logic(const Expression& expression) {
  Value first = evaluate(*expression.operands[0]);
  if (expression.kind == Expression::kConditional)
    return evaluate(*expression.operands[first.is_true() ? 1 : 2]);
  if (first.is_true() == (expression.kind == Expression::kOr)) return first;
  return evaluate(*expression.operands[1]);
}

}  // namespace suri::jinja
