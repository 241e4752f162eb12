#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "chat/jinja/operators.h"
#include "chat/jinja/value.h"

// A parsed template.
namespace suri::jinja {

struct Builtin;

// A variable's name, as an index into Syntax::names. The names with a meaning of their own come first.
using Symbol = uint32_t;
enum : Symbol { kLoopSymbol, kCallerSymbol, kVarargsSymbol, kKwargsSymbol, kCapturedSymbol };
inline constexpr std::string_view kSpecialNames[] = {"loop", "caller", "varargs", "kwargs",
                                                     "(captured text)"};

struct Expression;
using ExpressionPtr = std::unique_ptr<Expression>;

struct Expression {
  // The comments list the operands.
  enum Kind {
    kConstant,
    kVariable,
    kList,         // items
    kTuple,        // items
    kDict,         // key, value, key, value...
    kAttribute,    // object; the constant is the name
    kItem,         // object, key
    kSlice,        // object, start, stop, step
    kCall,         // callee, arguments
    kFilter,       // subject, arguments; the constant is the name
    kTest,         // the same
    kNamed,        // the value of the argument name=value; the constant is the name
    kSpread,       // the value of the argument *value
    kSpreadNamed,  // the value of the argument **value
    kNot,
    kMinus,
    kPlus,
    kArithmetic,   // left, right
    kConcatenate,  // the parts of a ~ b ~ c
    kCompare,      // a value, then a kLink for each further one, as in a < b <= c
    kLink,
    kAnd,
    kOr,
    kConditional,  // condition, result, alternative
  };

  Value constant;
  std::vector<ExpressionPtr> operands;
  const Builtin* builtin = nullptr;  // null if the filter or test is unknown
  Kind kind = kConstant;
  Operator op = Operator::kAdd;  // of kArithmetic and kLink
  Symbol symbol = 0;
  int line = 0;
  int height = 1;
};

struct Statement;

struct Block {
  std::vector<Statement> statements;
  // In a block that opens a scope: names that start undefined there even if the caller supplied them.
  std::vector<Symbol> hidden;
};

// {{ value }}, or the text between tags.
struct PrintTag {
  ExpressionPtr value;
};

struct IfTag {
  struct Branch {
    ExpressionPtr condition;  // null for `else`
    Block body;
  };
  std::vector<Branch> branches;
};

// A target is a variable, a tuple of targets, or an attribute of a namespace.
struct SetTag {
  ExpressionPtr target;
  ExpressionPtr value;
};

struct ForTag {
  ExpressionPtr target;
  ExpressionPtr items;
  ExpressionPtr condition;  // may be null
  bool recursive = false;
  Block body;
  Block otherwise;
};

// A `set` block, or without a target a `filter` block. The value reads the body's text as kCapturedSymbol.
struct CaptureTag {
  ExpressionPtr target;
  ExpressionPtr value;
  Block body;
};

// Also `generation` and `block`, which only open a scope.
struct WithTag {
  std::vector<SetTag> assignments;
  Block body;
};

struct MacroTag {
  struct Parameter {
    Symbol name;
    ExpressionPtr fallback;  // may be null
  };
  Symbol name = kCallerSymbol;
  std::vector<Parameter> parameters;
  Block body;
  // A macro accepts these only if its body mentions them.
  bool takes_caller = false;
  bool takes_varargs = false;
  bool takes_kwargs = false;
};

struct CallTag {
  MacroTag caller;
  ExpressionPtr call;
};

enum class Flow { kNext, kBreak, kContinue };

// A tag such as `include`, which needs other files. As in Jinja2, it fails only if it is reached.
struct LoadTag {
  std::string name;
};

struct Statement {
  int line = 0;
  std::variant<PrintTag, IfTag, SetTag, ForTag, CaptureTag, WithTag, MacroTag, CallTag, Flow, LoadTag> tag;
};

struct Syntax {
  Block body;
  std::vector<Text> names;
};

}  // namespace suri::jinja
