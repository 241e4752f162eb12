#pragma once

#include "chat/jinja/dict.h"
#include "chat/jinja/scopes.h"
#include "chat/jinja/syntax.h"

namespace suri::jinja {

// One rendering of a template. `line` follows the work, so that the caller can say where an error arose.
class Evaluator {
 public:
  Evaluator(const Syntax& syntax, const Table& variables, int& line);

  Text render();

 private:
  DepthGuard descend() { return {depth_, kMaxEvaluationDepth, "macro calls, tags and expressions"}; }

  // Statements: evaluator.cpp.
  Vector<Value> initial_values(const Table& variables);
  Flow run(const Block& block, TextBuilder& out);
  Flow run(const Statement& statement, TextBuilder& out);
  Flow run(const PrintTag& tag, TextBuilder& out);
  Flow run(const IfTag& tag, TextBuilder& out);
  Flow run(const SetTag& tag, TextBuilder& out);
  Flow run(const ForTag& tag, TextBuilder& out);
  Flow run(const CaptureTag& tag, TextBuilder& out);
  Flow run(const WithTag& tag, TextBuilder& out);
  Flow run(const MacroTag& tag, TextBuilder& out);
  Flow run(const CallTag& tag, TextBuilder& out);
  static Flow run(Flow flow, TextBuilder& /*out*/) { return flow; }
  static Flow run(const LoadTag& tag, TextBuilder& out);
  Flow run_loop(const ForTag& tag, const Value& items, Scopes::Handle outer, int level, TextBuilder& out);
  void assign(const Expression& target, const Value& value);
  void set_undefined(Symbol symbol);
  Value make_macro(const MacroTag& macro);
  void bind_parameters(const MacroTag& macro, const Arguments& arguments);

  // Expressions: expression_evaluator.cpp.
  Value evaluate(const Expression& expression);
  Value evaluate_sequence(const Expression& expression);
  Value evaluate_dict(const Expression& expression);
  Value evaluate_unary(const Expression& expression);
  Value evaluate_binary(const Expression& expression);
  Value evaluate_slice(const Expression& expression);
  Value evaluate_call(const Expression& expression, const Value* caller = nullptr);
  Value evaluate_concatenation(const Expression& expression);
  Value evaluate_comparison(const Expression& expression);
  Value evaluate_logic(const Expression& expression);
  Arguments evaluate_arguments(const Expression& call);

  const Syntax& syntax_;
  int& line_;
  int depth_ = 0;
  NamespacePool namespaces_;  // before the scopes, so that it outlives their values
  Scopes scopes_;
};

}  // namespace suri::jinja
