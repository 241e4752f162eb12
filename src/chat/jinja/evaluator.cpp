#include "chat/jinja/evaluator.h"

#include "base/error.h"
#include "chat/jinja/access.h"
#include "chat/jinja/builtin.h"
#include "chat/jinja/loop.h"
#include "chat/jinja/printing.h"

namespace suri::jinja {

Evaluator::Evaluator(const Syntax& syntax, const Table& variables, int& line)
    : syntax_(syntax), line_(line), scopes_(initial_values(variables)) {}

Vector<Value> Evaluator::initial_values(const Table& variables) {
  Vector<Value> values;
  for (const Text& name : syntax_.names) {
    const Value* given = variables.find(name);
    values.push_back(given ? *given : find_global(name.view(), namespaces_).value_or(Undefined{name}));
  }
  return values;
}

Text Evaluator::render() {
  TextBuilder out;
  run(syntax_.body, out);
  return out.finish();
}

void Evaluator::set_undefined(Symbol symbol) { scopes_.set(symbol, Undefined{syntax_.names[symbol]}); }

Flow Evaluator::run(const Block& block, TextBuilder& out) {
  const DepthGuard guard = descend();
  for (const Symbol symbol : block.hidden) set_undefined(symbol);
  for (const Statement& statement : block.statements) {
    if (const Flow flow = run(statement, out); flow != Flow::kNext) return flow;
  }
  return Flow::kNext;
}

Flow Evaluator::run(const Statement& statement, TextBuilder& out) {
  line_ = statement.line;
  spend();
  return std::visit([&](const auto& tag) { return this->run(tag, out); }, statement.tag);
}

Flow Evaluator::run(const PrintTag& tag, TextBuilder& out) {
  out.add(to_string(evaluate(*tag.value)));
  return Flow::kNext;
}

Flow Evaluator::run(const IfTag& tag, TextBuilder& out) {
  for (const IfTag::Branch& branch : tag.branches) {
    if (!branch.condition || evaluate(*branch.condition).is_true()) return run(branch.body, out);
  }
  return Flow::kNext;
}

Flow Evaluator::run(const SetTag& tag, TextBuilder& /*out*/) {
  assign(*tag.target, evaluate(*tag.value));
  return Flow::kNext;
}

void Evaluator::assign(const Expression& target, const Value& value) {
  if (target.kind == Expression::kVariable) return scopes_.set(target.symbol, value);
  if (target.kind == Expression::kAttribute) {
    const Value& owner = scopes_.get(target.operands[0]->symbol);
    if (!owner.as<Namespace>()) owner.refuse("a namespace to set an attribute of");
    owner.as<Namespace>()->table.set(target.constant, value);
    return;
  }
  const Items items = iterate(value);
  if (items.size() != target.operands.size()) {
    throw FormatError("cannot unpack {} values into {} names", items.size(), target.operands.size());
  }
  for (size_t i = 0; i < items.size(); ++i) assign(*target.operands[i], items[i]);
}

Flow Evaluator::run(const ForTag& tag, TextBuilder& out) {
  return run_loop(tag, evaluate(*tag.items), scopes_.current(), 0, out);
}

Flow Evaluator::run_loop(const ForTag& tag, const Value& items, Scopes::Handle outer, int level,
                         TextBuilder& out) {
  const DepthGuard guard = descend();
  const auto loop = make<Loop>(iterate(items), level, namespaces_);
  if (tag.condition) {
    loop->accept = [this, &tag, outer](const Value& item) {
      const DepthGuard inner_guard = descend();
      const Scopes::Inner scope(scopes_, outer);
      assign(*tag.target, item);
      return evaluate(*tag.condition).is_true();
    };
  }
  if (tag.recursive) {
    loop->recurse = [this, &tag, outer, level](const Value& inner_items) -> Value {
      TextBuilder inner;
      run_loop(tag, inner_items, outer, level + 1, inner);
      return inner.finish();
    };
  }
  bool completed_once = false;  // in Jinja2, `else` runs unless the body has reached its end
  while (const std::optional<Value> item = loop->next()) {
    const Scopes::Inner scope(scopes_, outer);
    scopes_.set(kLoopSymbol, loop);
    assign(*tag.target, *item);
    const Flow flow = run(tag.body, out);
    if (flow == Flow::kBreak) break;
    completed_once = completed_once || flow == Flow::kNext;
  }
  if (completed_once) return Flow::kNext;
  const Scopes::Inner scope(scopes_, outer);
  return run(tag.otherwise, out);
}

Flow Evaluator::run(const CaptureTag& tag, TextBuilder& out) {
  Value result;
  {
    const Scopes::Inner scope(scopes_);
    TextBuilder captured;
    if (const Flow flow = run(tag.body, captured); flow != Flow::kNext) return flow;
    scopes_.set(kCapturedSymbol, captured.finish());
    result = evaluate(*tag.value);
  }
  if (tag.target) {
    assign(*tag.target, result);
  } else {
    out.add(to_string(result));
  }
  return Flow::kNext;
}

Flow Evaluator::run(const WithTag& tag, TextBuilder& out) {
  Vector<Value> values;
  for (const SetTag& set : tag.assignments) values.push_back(evaluate(*set.value));
  const Scopes::Inner scope(scopes_);
  for (size_t i = 0; i < values.size(); ++i) assign(*tag.assignments[i].target, values[i]);
  return run(tag.body, out);
}

Flow Evaluator::run(const MacroTag& tag, TextBuilder& /*out*/) {
  scopes_.set(tag.name, make_macro(tag));
  return Flow::kNext;
}

Flow Evaluator::run(const CallTag& tag, TextBuilder& out) {
  const DepthGuard guard = descend();
  const Value caller = make_macro(tag.caller);
  out.add(to_string(evaluate_call(*tag.call, &caller)));
  return Flow::kNext;
}

Flow Evaluator::run(const LoadTag& tag, TextBuilder& /*out*/) {
  throw UnsupportedError("'{}' is not available: a chat template cannot load other files", tag.name);
}

Value Evaluator::make_macro(const MacroTag& macro) {
  return make_function(0, [this, &macro, outer = scopes_.current()](const Arguments& arguments) -> Value {
    const DepthGuard guard = descend();
    const Scopes::Inner scope(scopes_, outer);
    bind_parameters(macro, arguments);
    TextBuilder out;
    run(macro.body, out);
    return out.finish();
  });
}

void Evaluator::bind_parameters(const MacroTag& macro, const Arguments& arguments) {
  const Vector<Value>& positional = arguments.positional;
  const std::string_view macro_name = syntax_.names[macro.name].view();
  Table used_names;
  Vector<size_t> missing;
  const auto bind_by_name = [&](Symbol symbol) {
    const Value* value = arguments.find(syntax_.names[symbol].view());
    if (value) used_names.set(syntax_.names[symbol], {});
    scopes_.set(symbol, value ? *value : Undefined{syntax_.names[symbol]});
    return value != nullptr;
  };
  for (size_t i = 0; i < macro.parameters.size(); ++i) {
    const MacroTag::Parameter& parameter = macro.parameters[i];
    if (i < positional.size()) {
      scopes_.set(parameter.name, positional[i]);
    } else if (!bind_by_name(parameter.name) && parameter.fallback) {
      missing.push_back(i);
    }
  }
  if (macro.takes_caller) bind_by_name(kCallerSymbol);

  Table other_names;
  for (const auto& [name, value] : arguments.named) {
    if (used_names.find(name)) continue;
    if (!macro.takes_kwargs)
      throw FormatError("the macro {} takes no argument {}", quote(macro_name), quote(name.view()));
    other_names.set(name, value);
  }
  if (macro.takes_kwargs) scopes_.set(kKwargsSymbol, make<Dict>(std::move(other_names)));

  const auto bound = static_cast<ptrdiff_t>(std::min(positional.size(), macro.parameters.size()));
  if (macro.takes_varargs) {
    scopes_.set(kVarargsSymbol, tuple_of(Vector<Value>(positional.begin() + bound, positional.end())));
  } else if (std::ssize(positional) > bound) {
    throw FormatError("the macro {} takes at most {} arguments", quote(macro_name), bound);
  }

  // Last, because a default may read other parameters.
  const DepthGuard guard = descend();
  for (const size_t i : missing) {
    scopes_.set(macro.parameters[i].name, evaluate(*macro.parameters[i].fallback));
  }
}

}  // namespace suri::jinja
