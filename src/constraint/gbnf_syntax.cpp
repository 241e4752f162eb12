#include "constraint/gbnf_syntax.h"

#include <algorithm>
#include <map>

#include "base/error.h"
#include "constraint/cursor.h"
#include "text/tokenizer.h"

namespace suri::constraint {
namespace {

// A definition runs up to the next one, whatever the line ends.
class GbnfParser : Cursor {
 public:
  GbnfParser(std::string_view source, const std::string& name, const Tokenizer& tokenizer)
      : Cursor(source), name_(name), tokenizer_(tokenizer) {}

  std::vector<GbnfDefinition> parse() {
    if (const size_t bad = find_invalid_utf8(rest()); bad != std::string_view::npos) {
      move_to(bad);
      fail("the text is not UTF-8");
    }
    index_of("root");
    for (skip_space(); !at_end();) {
      if (!at_definition())
        fail(fmt::format("expected a definition such as 'name ::= ...', not {}", quote(rest_of_line())));
      const int index = index_of(take_name());
      definitions_[index].line = line();
      skip_space();
      skip("::=");
      GbnfNode body = choice(0);
      definitions_[index].body = std::move(body);
    }
    return std::move(definitions_);
  }

 private:
  using Kind = GbnfNode::Kind;

  int line() {
    const std::string_view unseen = since(std::min(counted_to_, offset()));
    counted_to_ = std::max(counted_to_, offset());
    return line_ += static_cast<int>(std::ranges::count(unseen, '\n'));
  }

  [[noreturn]] void fail(std::string_view cause) {
    throw FormatError("{}: line {}: {}", name_, line(), cause);
  }
  std::string_view rest_of_line() const { return rest().substr(0, rest().find('\n')); }

  int index_of(std::string_view name) {
    const auto [entry, is_new] = indices_.emplace(name, definitions_.size());
    if (is_new) definitions_.push_back({std::string(name), line()});
    return entry->second;
  }

  void skip_space() {
    while (at_one_of(" \t\r\n#")) move_to(offset() + (at_one_of("#") ? rest_of_line().size() : 1));
  }

  std::string_view take_name() {
    const size_t start = offset();
    while (at_one_of("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_")) take();
    return since(start);
  }

  bool at_definition() {
    const size_t start = offset();
    const bool has_name = !take_name().empty();
    skip_space();
    const bool found = has_name && skip("::=");
    move_to(start);
    return found;
  }

  GbnfNode choice(int depth) {
    if (depth > kMaxNesting)
      throw LimitError("{}: line {}: groups are nested more than {} deep", name_, line(), kMaxNesting);
    GbnfNode node{Kind::kChoice};
    do {
      GbnfNode& sequence = node.parts.emplace_back(GbnfNode{Kind::kSequence});
      for (skip_space(); !at_end() && !at_one_of("|)") && !at_definition();)
        sequence.parts.push_back(repeated(atom(depth)));
    } while (skip("|"));
    return node;
  }

  GbnfNode repeated(GbnfNode part) {
    int count = 0;
    for (skip_space(); at_one_of("*+?{"); skip_space()) {
      if (++count > kMaxRepeatSigns)
        fail(fmt::format("more than {} signs of repetition follow each other", kMaxRepeatSigns));
      GbnfNode repeat{Kind::kRepeat};
      const char32_t sign = take();
      if (sign == '+') repeat.least = 1;
      if (sign == '?') repeat.most = 1;
      if (sign == '{') read_count(repeat);
      repeat.parts.push_back(std::move(part));
      part = std::move(repeat);
    }
    return part;
  }

  void read_count(GbnfNode& repeat) {
    const auto number = [&] {
      skip_space();
      const std::optional<uint32_t> value = take_number();
      skip_space();
      return value;
    };
    const std::optional<uint32_t> least = number();
    const std::optional<uint32_t> most = skip(",") ? number() : least;
    if ((!least && !most) || !skip("}")) fail("expected a count such as {2}, {2,} or {2,5}");
    repeat.least = least.value_or(0);
    repeat.most = most.value_or(kUnbounded);
    if (repeat.least > repeat.most) fail("a count's numbers are out of order");
  }

  GbnfNode atom(int depth) {
    if (skip("\"")) return string();
    if (skip("[")) return bracketed();
    if (skip(".")) return {.kind = Kind::kCharacters, .characters = Characters::all()};
    if (skip("!<")) return token(TokenChoice::Kind::kAllBut);
    if (skip("<")) return token(TokenChoice::Kind::kOnly);
    if (skip("(")) {
      GbnfNode group = choice(depth + 1);
      if (!skip(")")) fail("a '(' is not closed");
      return group;
    }
    const std::string_view name = take_name();
    if (name.empty()) fail(fmt::format("unexpected {}", quote(rest_of_line())));
    return {.kind = Kind::kRule, .rule = index_of(name)};
  }

  // Up to `closing`, which must come before the text ends.
  template <class Read>
  void read_until(std::string_view closing, Read read) {
    const size_t start = offset();
    while (!skip(closing)) {
      if (at_end()) {
        move_to(start);
        fail(fmt::format("a closing {} is missing", closing));
      }
      read();
    }
  }

  GbnfNode string() {
    GbnfNode node{Kind::kText};
    read_until("\"", [&] { append_utf8(node.text, character()); });
    return node;
  }

  GbnfNode bracketed() {
    const bool negated = skip("^");
    std::vector<CharacterRange> ranges;
    read_until("]", [&] {
      const char32_t first = character();
      const bool is_range = rest().size() > 1 && !rest().starts_with("-]") && skip("-");
      ranges.push_back({first, is_range ? character() : first});
      if (ranges.back().last < first) fail("a range is out of order");
    });
    const Characters listed(std::move(ranges));
    GbnfNode node{.kind = Kind::kCharacters, .characters = negated ? listed.complement() : listed};
    if (node.characters.ranges().empty()) fail("a class has no characters");
    return node;
  }

  char32_t character() {
    if (!skip("\\")) return take();
    if (at_one_of("\\\"'[]-^/")) return take();
    if (skip("t")) return '\t';
    if (skip("n")) return '\n';
    if (skip("r")) return '\r';
    const size_t digits = skip("x") ? 2 : skip("u") ? 4 : skip("U") ? 8 : 0;
    if (digits == 0) fail(fmt::format("unknown escape before {}", quote(rest_of_line())));
    const std::optional<char32_t> code = take_hex(digits);
    if (!code) fail(fmt::format("an escape needs {} hexadecimal digits, for a number up to 10FFFF", digits));
    return *code;
  }

  GbnfNode token(TokenChoice::Kind kind) {
    const size_t start = offset() - 1;
    if (skip("[")) {
      const std::optional<uint32_t> id = take_number();
      if (!id || !skip("]>")) fail("expected a token such as <[1000]>");
      if (*id >= static_cast<uint32_t>(tokenizer_.size()))
        fail(fmt::format("the vocabulary has no token {}", *id));
      return {.kind = Kind::kToken, .token = {kind, static_cast<Token>(*id)}};
    }
    read_until(">", [&] { take(); });
    const std::vector<Token> tokens = tokenizer_.encode(since(start), {.add_special = false});
    if (tokens.size() != 1) fail(fmt::format("{} is not one token of this model", quote(since(start))));
    return {.kind = Kind::kToken, .token = {kind, tokens[0]}};
  }

  const std::string& name_;
  const Tokenizer& tokenizer_;
  std::vector<GbnfDefinition> definitions_;
  std::map<std::string_view, int> indices_;
  size_t counted_to_ = 0;
  int line_ = 1;
};

}  // namespace

std::vector<GbnfDefinition> parse_gbnf(std::string_view source, const std::string& name,
                                       const Tokenizer& tokenizer) {
  if (source.size() > kMaxGrammarBytes)
    throw LimitError("{}: the grammar is larger than the limit of {} MiB", name, kMaxGrammarBytes >> 20);
  return GbnfParser(source, name, tokenizer).parse();
}

}  // namespace suri::constraint
