#pragma once

#include <initializer_list>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "chat/jinja/lexer.h"
#include "chat/jinja/syntax.h"

namespace suri::jinja {

// Recursive descent over Jinja2's grammar. `line` follows the work, as in the lexer.
class Parser {
 public:
  Parser(std::string_view source, int& line);

  Syntax parse();

 private:
  // Reading lexemes: parser.cpp. A `word` is a name or punctuation.
  const Lexeme& peek(size_t ahead = 0) const;
  const Lexeme& take();
  bool at(std::string_view word, size_t ahead = 0) const;
  bool accept(std::string_view word);
  void expect(std::string_view word);
  const Lexeme& expect(Lexeme::Kind kind, std::string_view description);
  std::string_view expect_name() { return expect(Lexeme::kName, "a name").spelling; }
  [[noreturn]] void refuse(std::string_view wanted);
  Symbol intern(std::string_view name);
  DepthGuard descend() { return {depth_, kMaxSyntaxDepth, "tags and brackets"}; }

  // Statements: parser.cpp. A body starts at the end of its opening tag, and stops before a name in `ends`.
  void parse_statements(Block& block, std::initializer_list<std::string_view> ends);
  Block parse_body(std::initializer_list<std::string_view> ends);
  Block parse_closed_body(std::string_view end);
  void parse_tag(Statement& statement);
  void parse_if(IfTag& tag);
  void parse_for(ForTag& tag);
  void parse_set(Statement& statement);
  void parse_with(WithTag& tag);
  void parse_call_block(CallTag& tag);
  void parse_parameters(MacroTag& macro);
  ExpressionPtr parse_target(bool allow_attribute);
  ExpressionPtr parse_single_target(bool allow_attribute);

  // Expressions, from the loosest binding to the tightest: expression_parser.cpp.
  ExpressionPtr node(Expression::Kind kind, ExpressionPtr first = nullptr,
                     ExpressionPtr second = nullptr) const;
  ExpressionPtr constant(Value value) const;
  ExpressionPtr variable(Symbol symbol) const;
  static void add_operand(Expression& parent, ExpressionPtr operand);
  ExpressionPtr parse_tuple(bool allow_conditional = true);
  ExpressionPtr parse_expression();
  ExpressionPtr parse_or();
  ExpressionPtr parse_and();
  ExpressionPtr parse_not();
  ExpressionPtr parse_comparison();
  ExpressionPtr parse_sum();
  ExpressionPtr parse_concatenation();
  ExpressionPtr parse_product();
  ExpressionPtr parse_power();
  ExpressionPtr parse_arithmetic(Operator first, Operator last, ExpressionPtr (Parser::*parse_operand)());
  std::optional<Operator> accept_operator(Operator first, Operator last);
  ExpressionPtr parse_filtered();
  ExpressionPtr parse_filter(ExpressionPtr subject);
  ExpressionPtr parse_test(ExpressionPtr subject);
  ExpressionPtr parse_signed();
  ExpressionPtr parse_postfix(ExpressionPtr value);
  ExpressionPtr parse_subscript(ExpressionPtr value);
  void parse_arguments(Expression& call);
  ExpressionPtr parse_primary();
  ExpressionPtr parse_collection(Expression::Kind kind, std::string_view closing);

  int& line_;
  std::vector<Lexeme> lexemes_;
  size_t position_ = 0;
  int depth_ = 0;
  std::vector<Text> names_;
  std::unordered_map<std::string_view, Symbol> symbols_;
};

}  // namespace suri::jinja
