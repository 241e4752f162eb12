#include "chat/jinja/analysis.h"

#include <functional>

#include "base/error.h"
#include "chat/jinja/builtin.h"

namespace suri::jinja {
namespace {

// A name is hidden in a scope whose first mention of it is an unconditional assignment, unless a scope
// around it mentions the name anywhere. So inner scopes wait until the outer one has been read to its end.
class Analysis {
 public:
  Analysis(size_t symbol_count, int& line) : line_(line), known_(symbol_count), reads_(symbol_count) {}

  // `declare` mentions the scope's parameters.
  void analyse_scope(
      Block& block, bool in_loop, const std::function<void()>& declare = [] {}) {
    Frame frame{.block = block, .in_loop = in_loop};
    Frame* outer = std::exchange(frame_, &frame);
    declare();
    visit(block);
    for (const auto& analyse_inner : frame.inner_scopes) analyse_inner();
    for (const Symbol symbol : frame.introduced) known_[symbol] = false;
    frame_ = outer;
  }

 private:
  struct Frame {
    Block& block;
    bool in_loop = false;
    int conditions = 0;  // the `if` tags and expressions around the current node, within this scope
    std::vector<Symbol> introduced;
    std::vector<std::function<void()>> inner_scopes;
  };

  void mention(Symbol symbol, bool assigns) {
    if (known_[symbol]) return;
    known_[symbol] = true;
    frame_->introduced.push_back(symbol);
    if (assigns && frame_->conditions == 0) frame_->block.hidden.push_back(symbol);
  }

  void read(const Expression& expression) {
    if (expression.kind == Expression::kVariable) {
      ++reads_[expression.symbol];
      mention(expression.symbol, false);
    }
    if (!expression.builtin && frame_->conditions == 0) {
      line_ = expression.line;
      if (expression.kind == Expression::kFilter) refuse_unknown_filter(expression.constant.to_text().view());
      if (expression.kind == Expression::kTest) refuse_unknown_test(expression.constant.to_text().view());
    }
    const int is_conditional = expression.kind == Expression::kConditional;
    frame_->conditions += is_conditional;
    for (const ExpressionPtr& operand : expression.operands) read(*operand);
    frame_->conditions -= is_conditional;
  }

  void write(const Expression& target) {
    if (target.kind == Expression::kAttribute) return read(target);
    if (target.kind == Expression::kVariable) mention(target.symbol, true);
    for (const ExpressionPtr& part : target.operands) write(*part);
  }

  void later(std::function<void()> analyse_inner) {
    frame_->inner_scopes.push_back(std::move(analyse_inner));
  }

  void visit(Block& block) {
    for (Statement& statement : block.statements) {
      line_ = statement.line;
      std::visit([this](auto& tag) { this->visit(tag); }, statement.tag);
    }
  }

  void visit(PrintTag& tag) { read(*tag.value); }
  void visit(LoadTag& /*tag*/) {}

  void visit(Flow& /*tag*/) {
    if (!frame_->in_loop) throw FormatError("'break' and 'continue' belong inside a loop");
  }

  void visit(IfTag& tag) {
    ++frame_->conditions;
    for (IfTag::Branch& branch : tag.branches) {
      if (branch.condition) read(*branch.condition);
      visit(branch.body);
    }
    --frame_->conditions;
  }

  void visit(SetTag& tag) {
    read(*tag.value);
    write(*tag.target);
  }

  void visit(ForTag& tag) {
    read(*tag.items);
    later([this, &tag] {
      analyse_scope(tag.body, true, [&] {
        mention(kLoopSymbol, false);
        read(*tag.target);
        if (tag.condition) read(*tag.condition);
      });
      analyse_scope(tag.otherwise, frame_->in_loop && !tag.recursive);
    });
  }

  void visit(CaptureTag& tag) {
    if (tag.target) write(*tag.target);
    later([this, &tag] { analyse_scope(tag.body, frame_->in_loop, [&] { read(*tag.value); }); });
  }

  void visit(WithTag& tag) {
    for (const SetTag& set : tag.assignments) read(*set.value);
    later([this, &tag] {
      analyse_scope(tag.body, frame_->in_loop, [&] {
        for (const SetTag& set : tag.assignments) read(*set.target);
      });
    });
  }

  void visit(MacroTag& tag) {
    mention(tag.name, true);
    later([this, &tag] { analyse_macro(tag); });
  }

  void visit(CallTag& tag) {
    read(*tag.call);
    later([this, &tag] { analyse_macro(tag.caller); });
  }

  void analyse_macro(MacroTag& macro) {
    const std::vector<size_t> before(reads_.begin(), reads_.begin() + std::ssize(kSpecialNames));
    analyse_scope(macro.body, false, [&] {
      for (const MacroTag::Parameter& parameter : macro.parameters) mention(parameter.name, false);
      for (const MacroTag::Parameter& parameter : macro.parameters) {
        if (parameter.fallback) read(*parameter.fallback);
      }
    });
    const auto takes = [&](Symbol symbol) {
      const auto is_symbol = [&](const MacroTag::Parameter& parameter) { return parameter.name == symbol; };
      return reads_[symbol] > before[symbol] &&
             std::none_of(macro.parameters.begin(), macro.parameters.end(), is_symbol);
    };
    macro.takes_caller = takes(kCallerSymbol);
    macro.takes_varargs = takes(kVarargsSymbol);
    macro.takes_kwargs = takes(kKwargsSymbol);
  }

  int& line_;
  Frame* frame_ = nullptr;
  std::vector<bool> known_;    // by symbol: mentioned in this scope or one around it
  std::vector<size_t> reads_;  // by symbol: how often so far
};

}  // namespace

void analyse(Syntax& syntax, int& line) {
  Analysis(syntax.names.size(), line).analyse_scope(syntax.body, false);
}

}  // namespace suri::jinja
