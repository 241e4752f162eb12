#include "chat/jinja/parser.h"

#include <algorithm>

#include "base/error.h"

namespace suri::jinja {

Parser::Parser(std::string_view source, int& line) : line_(line), lexemes_(split_lexemes(source, line)) {
  for (const std::string_view name : kSpecialNames) intern(name);
}

Syntax Parser::parse() {
  Syntax syntax;
  parse_statements(syntax.body, {});
  syntax.names = std::move(names_);
  return syntax;
}

const Lexeme& Parser::peek(size_t ahead) const {
  return lexemes_[std::min(position_ + ahead, lexemes_.size() - 1)];
}

const Lexeme& Parser::take() {
  const Lexeme& next = peek();
  ++position_;
  line_ = next.line;
  return next;
}

bool Parser::at(std::string_view word, size_t ahead) const {
  const Lexeme& next = peek(ahead);
  return (next.kind == Lexeme::kName || next.kind == Lexeme::kPunctuation) && next.spelling == word;
}

bool Parser::accept(std::string_view word) {
  if (!at(word)) return false;
  take();
  return true;
}

void Parser::expect(std::string_view word) {
  if (!accept(word)) refuse(quote(word));
}

const Lexeme& Parser::expect(Lexeme::Kind kind, std::string_view description) {
  if (peek().kind != kind) refuse(description);
  return take();
}

void Parser::refuse(std::string_view wanted) {
  const Lexeme& found = take();
  throw FormatError("expected {}, not {}", wanted,
                    found.kind == Lexeme::kEnd ? "the end of the template" : quote(found.spelling));
}

Symbol Parser::intern(std::string_view name) {
  const auto [entry, is_new] = symbols_.try_emplace(name, names_.size());
  if (is_new) names_.emplace_back(name);
  return entry->second;
}

void Parser::parse_statements(Block& block, std::initializer_list<std::string_view> ends) {
  const int opening_line = line_;
  while (peek().kind != Lexeme::kEnd) {
    const Lexeme& next = take();
    if (next.kind == Lexeme::kTagBegin &&
        std::any_of(ends.begin(), ends.end(), [&](auto end) { return at(end); }))
      return;
    Statement& statement = block.statements.emplace_back();
    statement.line = next.line;
    if (next.kind == Lexeme::kText) {
      statement.tag.emplace<PrintTag>().value = constant(next.value);
    } else if (next.kind == Lexeme::kPrintBegin) {
      statement.tag.emplace<PrintTag>().value = parse_tuple();
      expect(Lexeme::kPrintEnd, "'}}'");
    } else {
      parse_tag(statement);
      expect(Lexeme::kTagEnd, "'%}'");
    }
  }
  line_ = opening_line;
  if (ends.size() > 0) throw FormatError("the tag has no '{}'", *ends.begin());
}

Block Parser::parse_body(std::initializer_list<std::string_view> ends) {
  const DepthGuard guard = descend();
  accept(":");
  expect(Lexeme::kTagEnd, "'%}'");
  Block block;
  parse_statements(block, ends);
  return block;
}

Block Parser::parse_closed_body(std::string_view end) {
  Block block = parse_body({end});
  take();
  return block;
}

void Parser::parse_tag(Statement& statement) {
  auto& tag = statement.tag;
  const std::string_view name = expect(Lexeme::kName, "the name of a tag").spelling;
  if (name == "if") {
    parse_if(tag.emplace<IfTag>());
  } else if (name == "for") {
    parse_for(tag.emplace<ForTag>());
  } else if (name == "set") {
    parse_set(statement);
  } else if (name == "with") {
    parse_with(tag.emplace<WithTag>());
  } else if (name == "call") {
    parse_call_block(tag.emplace<CallTag>());
  } else if (name == "macro") {
    MacroTag& macro = tag.emplace<MacroTag>();
    macro.name = intern(expect_name());
    parse_parameters(macro);
    macro.body = parse_closed_body("endmacro");
  } else if (name == "filter") {
    CaptureTag& capture = tag.emplace<CaptureTag>();
    capture.value = parse_filter(variable(kCapturedSymbol));
    while (accept("|")) capture.value = parse_filter(std::move(capture.value));
    capture.body = parse_closed_body("endfilter");
  } else if (name == "generation") {
    tag.emplace<WithTag>().body = parse_closed_body("endgeneration");
  } else if (name == "block") {
    const std::string_view label = expect_name();
    accept("scoped");
    tag.emplace<WithTag>().body = parse_closed_body("endblock");
    accept(label);
  } else if (name == "print") {
    tag.emplace<PrintTag>().value = parse_expression();
  } else if (name == "break" || name == "continue") {
    tag.emplace<Flow>(name == "break" ? Flow::kBreak : Flow::kContinue);
  } else if (name == "include" || name == "import" || name == "from" || name == "extends") {
    tag.emplace<LoadTag>().name = name;
    while (peek().kind != Lexeme::kTagEnd && peek().kind != Lexeme::kEnd) take();
  } else if (name == "autoescape") {
    throw UnsupportedError("the tag 'autoescape' is not supported");
  } else {
    throw FormatError("unexpected tag {}", quote(name));
  }
}

void Parser::parse_if(IfTag& tag) {
  do {
    IfTag::Branch& branch = tag.branches.emplace_back();
    branch.condition = parse_tuple(false);
    branch.body = parse_body({"endif", "elif", "else"});
  } while (accept("elif"));
  if (accept("else")) tag.branches.emplace_back().body = parse_body({"endif"});
  take();
}

void Parser::parse_for(ForTag& tag) {
  tag.target = parse_target(false);
  expect("in");
  tag.items = parse_tuple(false);
  if (accept("if")) tag.condition = parse_expression();
  tag.recursive = accept("recursive");
  tag.body = parse_body({"endfor", "else"});
  if (accept("else")) tag.otherwise = parse_body({"endfor"});
  take();
}

void Parser::parse_set(Statement& statement) {
  ExpressionPtr target = parse_target(true);
  if (accept("=")) {
    SetTag& set = statement.tag.emplace<SetTag>();
    set.target = std::move(target);
    set.value = parse_tuple();
    return;
  }
  CaptureTag& capture = statement.tag.emplace<CaptureTag>();
  capture.target = std::move(target);
  capture.value = variable(kCapturedSymbol);
  while (accept("|")) capture.value = parse_filter(std::move(capture.value));
  capture.body = parse_closed_body("endset");
}

void Parser::parse_with(WithTag& tag) {
  while (peek().kind != Lexeme::kTagEnd) {
    if (!tag.assignments.empty()) expect(",");
    SetTag& set = tag.assignments.emplace_back();
    set.target = parse_target(false);
    expect("=");
    set.value = parse_expression();
  }
  tag.body = parse_closed_body("endwith");
}

void Parser::parse_call_block(CallTag& tag) {
  if (at("(")) parse_parameters(tag.caller);
  tag.call = parse_expression();
  if (tag.call->kind != Expression::kCall) throw FormatError("the tag 'call' needs a call of a macro");
  tag.caller.body = parse_closed_body("endcall");
}

void Parser::parse_parameters(MacroTag& macro) {
  expect("(");
  while (!accept(")")) {
    if (!macro.parameters.empty()) expect(",");
    const bool needs_fallback = !macro.parameters.empty() && macro.parameters.back().fallback;
    macro.parameters.push_back({intern(expect_name()), nullptr});
    if (needs_fallback && !at("=")) refuse("a default value, as for the parameter before");
    if (accept("=")) macro.parameters.back().fallback = parse_expression();
  }
}

ExpressionPtr Parser::parse_target(bool allow_attribute) {
  ExpressionPtr first = parse_single_target(allow_attribute);
  if (!at(",")) return first;
  ExpressionPtr tuple = node(Expression::kTuple, std::move(first));
  while (accept(",") && !at(")")) add_operand(*tuple, parse_single_target(allow_attribute));
  return tuple;
}

ExpressionPtr Parser::parse_single_target(bool allow_attribute) {
  if (accept("(")) {
    const DepthGuard guard = descend();
    ExpressionPtr target = parse_target(false);
    expect(")");
    return target;
  }
  if (peek().kind != Lexeme::kName) refuse("a name to assign to");
  ExpressionPtr target = parse_primary();
  if (target->kind != Expression::kVariable) throw FormatError("cannot assign to a constant");
  if (!allow_attribute || !accept(".")) return target;
  target = node(Expression::kAttribute, std::move(target));
  target->constant = Text(expect_name());
  return target;
}

}  // namespace suri::jinja
