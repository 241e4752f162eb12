#include <algorithm>

#include "base/error.h"
#include "chat/jinja/builtin.h"
#include "chat/jinja/parser.h"

namespace suri::jinja {

ExpressionPtr Parser::node(Expression::Kind kind, ExpressionPtr first, ExpressionPtr second) const {
  auto result = std::make_unique<Expression>();
  result->kind = kind;
  result->line = line_;
  if (first) add_operand(*result, std::move(first));
  if (second) add_operand(*result, std::move(second));
  return result;
}

ExpressionPtr Parser::constant(Value value) const {
  ExpressionPtr result = node(Expression::kConstant);
  result->constant = std::move(value);
  return result;
}

ExpressionPtr Parser::variable(Symbol symbol) const {
  ExpressionPtr result = node(Expression::kVariable);
  result->symbol = symbol;
  return result;
}

void Parser::add_operand(Expression& parent, ExpressionPtr operand) {
  parent.height = std::max(parent.height, operand->height + 1);
  if (parent.height > kMaxExpressionHeight) DepthGuard::refuse(kMaxExpressionHeight, "operators");
  parent.operands.push_back(std::move(operand));
}

ExpressionPtr Parser::parse_tuple(bool allow_conditional) {
  const auto parse_item = [&] { return allow_conditional ? parse_expression() : parse_or(); };
  ExpressionPtr first = parse_item();
  if (!at(",")) return first;
  ExpressionPtr tuple = node(Expression::kTuple, std::move(first));
  while (accept(",") && !at(")") && peek().kind != Lexeme::kTagEnd && peek().kind != Lexeme::kPrintEnd) {
    add_operand(*tuple, parse_item());
  }
  return tuple;
}

ExpressionPtr Parser::parse_expression() {
  const DepthGuard guard = descend();
  ExpressionPtr result = parse_or();
  while (accept("if")) {
    result = node(Expression::kConditional, parse_or(), std::move(result));
    add_operand(*result, accept("else") ? parse_expression() : constant(Undefined{}));
  }
  return result;
}

ExpressionPtr Parser::parse_or() {
  ExpressionPtr result = parse_and();
  while (accept("or")) result = node(Expression::kOr, std::move(result), parse_and());
  return result;
}

ExpressionPtr Parser::parse_and() {
  ExpressionPtr result = parse_not();
  while (accept("and")) result = node(Expression::kAnd, std::move(result), parse_not());
  return result;
}

ExpressionPtr Parser::parse_not() {
  if (!accept("not")) return parse_comparison();
  const DepthGuard guard = descend();
  return node(Expression::kNot, parse_not());
}

std::optional<Operator> Parser::accept_operator(Operator first, Operator last) {
  for (auto i = static_cast<int>(first); i <= static_cast<int>(last); ++i) {
    if (accept(kOperatorSpellings[i])) return static_cast<Operator>(i);
  }
  if (last == Operator::kNotIn && at("in", 1) && accept("not") && accept("in")) return Operator::kNotIn;
  return std::nullopt;
}

ExpressionPtr Parser::parse_comparison() {
  ExpressionPtr result = parse_sum();
  bool is_chain = false;
  while (const auto op = accept_operator(Operator::kEqual, Operator::kNotIn)) {
    if (!std::exchange(is_chain, true)) result = node(Expression::kCompare, std::move(result));
    add_operand(*result, node(Expression::kLink, parse_sum()));
    result->operands.back()->op = *op;
  }
  return result;
}

ExpressionPtr Parser::parse_arithmetic(Operator first, Operator last,
                                       ExpressionPtr (Parser::*parse_operand)()) {
  ExpressionPtr result = (this->*parse_operand)();
  while (const auto op = accept_operator(first, last)) {
    result = node(Expression::kArithmetic, std::move(result), (this->*parse_operand)());
    result->op = *op;
  }
  return result;
}

ExpressionPtr Parser::parse_sum() {
  return parse_arithmetic(Operator::kAdd, Operator::kSubtract, &Parser::parse_concatenation);
}

ExpressionPtr Parser::parse_concatenation() {
  ExpressionPtr result = parse_product();
  if (at("~")) result = node(Expression::kConcatenate, std::move(result));
  while (accept("~")) add_operand(*result, parse_product());
  return result;
}

ExpressionPtr Parser::parse_product() {
  return parse_arithmetic(Operator::kMultiply, Operator::kModulo, &Parser::parse_power);
}

// Unlike Python's, Jinja's power groups to the left and binds less tightly than a sign.
ExpressionPtr Parser::parse_power() {
  return parse_arithmetic(Operator::kPower, Operator::kPower, &Parser::parse_filtered);
}

ExpressionPtr Parser::parse_filtered() {
  ExpressionPtr result = parse_signed();
  while (true) {
    if (accept("|")) {
      result = parse_filter(std::move(result));
    } else if (accept("is")) {
      result = parse_test(std::move(result));
    } else if (at("(")) {
      result = node(Expression::kCall, std::move(result));
      parse_arguments(*result);
    } else {
      return result;
    }
  }
}

ExpressionPtr Parser::parse_filter(ExpressionPtr subject) {
  const std::string_view name = expect(Lexeme::kName, "the name of a filter").spelling;
  ExpressionPtr filter = node(Expression::kFilter, std::move(subject));
  filter->constant = Text(name);
  filter->builtin = find_filter(name);
  if (at("(")) parse_arguments(*filter);
  return filter;
}

ExpressionPtr Parser::parse_test(ExpressionPtr subject) {
  const bool negated = accept("not");
  const std::string_view name = expect(Lexeme::kName, "the name of a test").spelling;
  ExpressionPtr test = node(Expression::kTest, std::move(subject));
  test->constant = Text(name);
  test->builtin = find_test(name);
  const Lexeme::Kind next = peek().kind;
  const bool is_operand_name = next == Lexeme::kName && !at("else") && !at("or") && !at("and");
  if (at("(")) {
    parse_arguments(*test);
  } else if (is_operand_name || next == Lexeme::kString || next == Lexeme::kNumber || at("[") || at("{")) {
    if (at("is")) throw FormatError("tests cannot be chained with 'is'");
    add_operand(*test, parse_postfix(parse_primary()));
  }
  return negated ? node(Expression::kNot, std::move(test)) : std::move(test);
}

ExpressionPtr Parser::parse_signed() {
  if (!at("-") && !at("+")) return parse_postfix(parse_primary());
  const DepthGuard guard = descend();
  const Expression::Kind kind = take().spelling == "-" ? Expression::kMinus : Expression::kPlus;
  return node(kind, parse_signed());
}

ExpressionPtr Parser::parse_postfix(ExpressionPtr value) {
  while (true) {
    if (at("(")) {
      value = node(Expression::kCall, std::move(value));
      parse_arguments(*value);
    } else if (accept("[")) {
      value = parse_subscript(std::move(value));
      expect("]");
    } else if (!accept(".")) {
      return value;
    } else if (peek().value.is_integer()) {
      value = node(Expression::kItem, std::move(value), constant(take().value));
    } else {
      value = node(Expression::kAttribute, std::move(value));
      value->constant = Text(expect_name());
    }
  }
}

ExpressionPtr Parser::parse_subscript(ExpressionPtr value) {
  ExpressionPtr result = node(Expression::kItem, std::move(value), at(":") ? constant({}) : parse_tuple());
  if (!at(":")) return result;
  result->kind = Expression::kSlice;
  for (int bound = 0; bound < 2; ++bound) {
    add_operand(*result, accept(":") && !at(":") && !at("]") ? parse_expression() : constant({}));
  }
  return result;
}

void Parser::parse_arguments(Expression& call) {
  expect("(");
  bool seen_name = false;
  while (!at(")")) {
    if (at("*") || at("**")) {
      const Expression::Kind kind = take().spelling == "*" ? Expression::kSpread : Expression::kSpreadNamed;
      add_operand(call, node(kind, parse_expression()));
    } else if (peek().kind == Lexeme::kName && at("=", 1)) {
      const std::string_view name = take().spelling;
      take();
      add_operand(call, node(Expression::kNamed, parse_expression()));
      call.operands.back()->constant = Text(name);
      seen_name = true;
    } else {
      if (seen_name) refuse("an argument with a name, as the one before");
      add_operand(call, parse_expression());
    }
    if (!accept(",")) break;
  }
  expect(")");
}

ExpressionPtr Parser::parse_primary() {
  if (accept("true") || accept("True")) return constant(true);
  if (accept("false") || accept("False")) return constant(false);
  if (accept("none") || accept("None")) return constant({});
  if (peek().kind == Lexeme::kName) return variable(intern(take().spelling));
  if (peek().kind == Lexeme::kNumber) return constant(take().value);
  if (peek().kind == Lexeme::kString) {
    TextBuilder text;
    while (peek().kind == Lexeme::kString) text.add(take().value.to_text());
    return constant(text.finish());
  }
  if (accept("[")) return parse_collection(Expression::kList, "]");
  if (accept("{")) return parse_collection(Expression::kDict, "}");
  if (!accept("(")) refuse("an expression");
  ExpressionPtr inner = at(")") ? node(Expression::kTuple) : parse_tuple();
  expect(")");
  return inner;
}

ExpressionPtr Parser::parse_collection(Expression::Kind kind, std::string_view closing) {
  ExpressionPtr collection = node(kind);
  while (!at(closing)) {
    add_operand(*collection, parse_expression());
    if (kind == Expression::kDict) {
      expect(":");
      add_operand(*collection, parse_expression());
    }
    if (!accept(",")) break;
  }
  expect(closing);
  return collection;
}

}  // namespace suri::jinja
