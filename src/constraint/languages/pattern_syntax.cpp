#include "constraint/languages/pattern_syntax.h"

#include "base/error.h"
#include "constraint/compile_budget.h"
#include "constraint/cursor.h"

namespace suri::constraint {
namespace {

class PatternParser : Cursor {
 public:
  using Cursor::Cursor;

  PatternNode parse() {
    PatternNode node = choice(0);
    if (!at_end()) fail("a ')' closes nothing");
    return node;
  }

 private:
  using Kind = PatternNode::Kind;

  [[noreturn]] void fail(std::string_view cause) const {
    throw FormatError("at byte {}: {}", offset(), cause);
  }
  [[noreturn]] static void refuse(std::string_view what) {
    throw UnsupportedError("{} cannot be enforced", what);
  }
  static PatternNode one_of(Characters characters) { return {Kind::kCharacters, {}, std::move(characters)}; }

  PatternNode choice(int depth) {
    if (depth > kMaxNesting) throw LimitError("groups are nested more than {} deep", kMaxNesting);
    PatternNode node{Kind::kChoice};
    do {
      PatternNode& sequence = node.parts.emplace_back(PatternNode{Kind::kSequence});
      while (!at_end() && !at_one_of("|)")) sequence.parts.push_back(repeated(atom(depth)));
    } while (skip("|"));
    return node;
  }

  // Braces that hold no count are text.
  bool take_count(PatternNode& repeat) {
    const size_t start = offset();
    if (!skip("{")) return false;
    const std::optional<uint32_t> least = take_number();
    const std::optional<uint32_t> most = skip(",") ? take_number() : least;
    if ((!least && !most) || !skip("}")) {
      move_to(start);
      return false;
    }
    repeat.least = least.value_or(0);
    repeat.most = most.value_or(kUnbounded);
    if (repeat.least > repeat.most) fail("a count's numbers are out of order");
    return true;
  }

  PatternNode repeated(PatternNode part) {
    PatternNode repeat{Kind::kRepeat};
    if (skip("+")) {
      repeat.least = 1;
    } else if (skip("?")) {
      repeat.most = 1;
    } else if (!skip("*") && !take_count(repeat)) {
      return part;
    }
    if (at_one_of("+")) refuse("a possessive repetition");
    skip("?");  // a lazy one matches the same texts
    repeat.parts.push_back(std::move(part));
    return repeat;
  }

  PatternNode atom(int depth) {
    if (at_one_of("*+?")) fail("there is nothing to repeat");
    if (skip("^") || skip("\\A")) return {Kind::kStart};
    if (skip("$") || skip("\\z") || skip("\\Z")) return {Kind::kEnd};
    if (skip("\\b") || skip("\\B")) refuse("a word boundary");
    if (skip(".")) return one_of(Characters({{'\n', '\n'}, {'\r', '\r'}, {0x2028, 0x2029}}).complement());
    if (skip("[")) return one_of(bracketed());
    if (skip("(")) return group(depth);
    const std::optional<Characters> named = named_class();
    return one_of(named ? *named : Characters(character()));
  }

  PatternNode group(int depth) {
    PatternNode node{Kind::kSequence};
    if (skip("?=")) {
      node.kind = Kind::kAhead;
    } else if (skip("?!")) {
      node.kind = Kind::kNotAhead;
    } else if (skip("?<=") || skip("?<!")) {
      refuse("a lookbehind");
    } else if (skip("?<") || skip("?P<")) {
      take_until('>');
    } else if (!skip("?:") && skip("?")) {
      refuse("a group with flags");
    }
    node.parts.push_back(choice(depth + 1));
    if (!skip(")")) fail("a '(' is not closed");
    return node;
  }

  std::string_view take_until(char closing) {
    const size_t length = rest().find(closing);
    if (length == std::string_view::npos) fail(fmt::format("a '{}' is missing", closing));
    const std::string_view text = rest().substr(0, length);
    move_to(offset() + length + 1);
    return text;
  }

  Characters bracketed() {
    const bool negated = skip("^");
    std::vector<CharacterRange> ranges;
    const auto add_named_class = [&] {
      const std::optional<Characters> named = named_class();
      if (named) ranges.insert(ranges.end(), named->ranges().begin(), named->ranges().end());
      return named.has_value();
    };
    while (!skip("]")) {
      if (at_end()) fail("a '[' is not closed");
      const std::string_view near = rest().substr(0, std::size("[:^xdigit:]"));
      if (near.starts_with("[:") && near.substr(0, near.find(']') + 1).ends_with(":]"))
        refuse("a POSIX class");
      if (add_named_class()) continue;
      const char32_t first = character();
      ranges.push_back({first, first});
      if (rest().size() < 2 || rest().starts_with("-]") || !skip("-")) continue;
      ranges.push_back(add_named_class() ? CharacterRange{'-', '-'} : CharacterRange{first, character()});
      if (ranges.back().last < ranges.back().first) fail("a range is out of order");
    }
    const Characters characters(std::move(ranges));
    return negated ? characters.complement() : characters;
  }

  std::optional<Characters> named_class() {
    if (rest().size() < 2 || rest()[0] != '\\') return std::nullopt;
    const char letter = rest()[1];
    if (std::string_view("dDwWsSpP").find(letter) == std::string_view::npos) return std::nullopt;
    move_to(offset() + 2);
    const Characters characters = class_of(static_cast<char>(letter | 0x20));
    CompileBudget::spend(8 * characters.ranges().size());
    return letter < 'a' ? characters.complement() : characters;
  }

  Characters class_of(char letter) {
    if (letter == 'd') return Characters({{'0', '9'}});
    if (letter == 'w') return Characters({{'0', '9'}, {'A', 'Z'}, {'_', '_'}, {'a', 'z'}});
    if (letter == 's') {
      return Characters({{'\t', '\r'},
                         {' ', ' '},
                         {0xA0, 0xA0},
                         {0x1680, 0x1680},
                         {0x2000, 0x200A},
                         {0x2028, 0x2029},
                         {0x202F, 0x202F},
                         {0x205F, 0x205F},
                         {0x3000, 0x3000},
                         {0xFEFF, 0xFEFF}});
    }
    if (!skip("{")) fail("a '{' is missing after \\p");
    const std::string_view name = take_until('}');
    const std::optional<Characters> category = Characters::of_category(name);
    if (!category) refuse("the Unicode property " + quote(name));
    return *category;
  }

  char32_t character() {
    if (!skip("\\")) return take();
    if (at_end()) fail("a backslash escapes nothing");
    if (at_one_of("123456789k")) refuse("a backreference");
    const char32_t letter = take();
    if (letter == 'x') return hex(2);
    if (letter == 'u') return unicode_escape();
    if (letter == 'c' && !at_end()) return take() % 32;
    constexpr std::u32string_view kLetters = U"btnvfr";  // from 8 on
    if (const size_t index = kLetters.find(letter); index != kLetters.npos) return 8 + index;
    if (letter == '0') return take_number(8, 2).value_or(0);
    if ((letter | 0x20) >= 'a' && (letter | 0x20) <= 'z') fail("an escape is unknown");
    return letter;
  }

  char32_t hex(size_t digits) {
    const std::optional<char32_t> code = take_hex(digits);
    if (!code) fail("an escape has a bad hexadecimal number");
    return *code;
  }

  char32_t unicode_escape() {
    if (skip("{")) {
      const char32_t code = hex(rest().find('}'));
      skip("}");
      return code;
    }
    const char32_t code = hex(4);
    const size_t end = offset();
    if (code >= kHighSurrogates && code < kLowSurrogates && skip("\\u")) {
      if (const char32_t low = hex(4); low >= kLowSurrogates && low <= kLastSurrogate)
        return join_surrogates(code, low);
    }
    move_to(end);
    return code;
  }
};

}  // namespace

PatternNode parse_pattern(std::string_view pattern) {
  if (pattern.size() > kMaxGrammarBytes)
    throw LimitError("the pattern is larger than the limit of {} MiB", kMaxGrammarBytes >> 20);
  if (const size_t bad = find_invalid_utf8(pattern); bad != std::string_view::npos) {
    throw FormatError("byte {} is not UTF-8", bad + 1);
  }
  return PatternParser(pattern).parse();
}

}  // namespace suri::constraint
