#include "text/regex_dialect.h"

#include <algorithm>
#include <cctype>
#include <optional>
#include <utility>

#include "base/error.h"
#include "base/utf8.h"
#include "text/regex.h"
#include "text/unicode.h"

namespace suri {
namespace {

constexpr std::string_view kWordMembers = R"(\p{Alphabetic}\p{M}\p{Nd}\p{Pc})";
// Outside a class, Oniguruma also counts Latin-1's superscripts and fractions.
constexpr std::string_view kWordClass = R"([\p{Alphabetic}\p{M}\p{Nd}\p{Pc}\xB2\xB3\xB9\xBC-\xBE])";

// Published patterns that rescan a run of digits or spaces for each match in it, and equivalents that
// use the end of the previous match (\G) or start only where the run does.
std::optional<std::string> linear_equivalent(std::string_view pattern) {
  if (pattern == R"(\s+$)") return R"((?<!\p{White_Space})\p{White_Space}+$)";
  if (pattern == R"(\d{1,3}(?=(?:\d{3})*\b))") {
    return fmt::format(R"(\G(?<=\d)\d{{3}}|(?<!\d)\d{{1,3}}(?=(?:\d{{3}})*+(?!{})))", kWordClass);
  }
  if (pattern == R"((?=(\d{3})+(?!\d)))") return R"(\G(?<=\d)\d\d\K(?=\d)|(?=(?:\d{3})++(?!\d)))";
  if (pattern == R"(\p{Nd}{1,510}(?=(?>\p{Nd}{510})*(?:\P{Nd}|$))|\G\p{Nd}{510})") {
    return R"(\G(?<=\d)\d{510}|\d{1,510}(?=(?:\d{510})*+(?!\d)))";
  }
  return std::nullopt;
}

class PatternTranslator {
 public:
  explicit PatternTranslator(std::string_view pattern) : pattern_(pattern), rest_(pattern) {}

  std::string translate() {
    ignores_case_ = take("(?i)");
    std::string result = ignores_case_ ? "(?i)" : "";
    result += alternatives(0);
    if (!rest_.empty()) malformed("a parenthesis closes nothing");
    return result;
  }

 private:
  [[noreturn]] void malformed(std::string_view cause) const {
    throw FormatError("pattern {}: {}", quote(pattern_), cause);
  }

  [[noreturn]] void unsupported(std::string_view construct) const {
    throw UnsupportedError("pattern {}: {} is not supported", quote(pattern_), quote(construct));
  }

  void check_depth(int depth) const {
    if (depth <= kMaxPatternDepth) return;
    throw LimitError("pattern {}: nested deeper than the limit of {}", quote(pattern_), kMaxPatternDepth);
  }

  bool take(std::string_view start) {
    if (!rest_.starts_with(start)) return false;
    rest_.remove_prefix(start.size());
    return true;
  }

  std::string take_bytes(size_t count) {
    if (count > rest_.size()) malformed("it ends too early");
    std::string taken(rest_.substr(0, count));
    rest_.remove_prefix(count);
    return taken;
  }

  std::string take_character() { return take_bytes(rest_.empty() ? 1 : decode_utf8(rest_).size); }

  std::string take_until_brace() {
    std::string inside = take_bytes(rest_.find('}'));
    take("}");
    return inside;
  }

  std::string alternatives(int depth) {
    check_depth(depth);
    std::string result;
    while (!rest_.empty() && rest_[0] != ')') result += take("|") ? "|" : repeated(atom(depth), depth);
    return result;
  }

  std::string atom(int depth) {
    if (take("[")) return character_class(depth + 1);
    if (take("(")) return group(depth + 1);
    if (take("{")) return "\\{";
    // At the end of a piece of the text, ^ would fail without asking for more, as \z does.
    if (take("^")) return "(?:^|\\z(*F))";
    if (take("\\b")) return fmt::format("(?:(?<={0})(?!{0})|(?<!{0})(?={0}))", kWordClass);
    if (take("\\B")) return fmt::format("(?:(?<={0})(?={0})|(?<!{0})(?!{0}))", kWordClass);
    if (take("\\w")) return std::string(kWordClass);
    if (take("\\W")) return fmt::format("[^{}", kWordClass.substr(1));
    if (take("\\h")) return "[0-9A-Fa-f]";
    for (const std::string_view same : {"\\A", "\\z", "\\Z", "\\G", "\\R"}) {
      if (take(same)) return std::string(same);
    }
    if (std::string_view("*+?").find(rest_[0]) != std::string_view::npos) malformed("nothing to repeat");
    return take("\\") ? escape() : take_character();
  }

  std::string group(int depth) {
    std::string result = "(";
    for (const std::string_view kind : {"?:", "?=", "?!", "?<=", "?<!", "?>", "?i:", "?-i:"}) {
      if (result.size() == 1 && take(kind)) result += kind;
    }
    if (rest_.starts_with('?') || rest_.starts_with('*')) unsupported(result.append(rest_.substr(0, 3)));
    const bool outside = ignores_case_;
    if (result.ends_with("i:")) ignores_case_ = result == "(?i:";
    result += alternatives(depth);
    ignores_case_ = outside;
    if (!take(")")) malformed("a parenthesis is not closed");
    return result + ")";
  }

  // The next quantifier, or nothing. After an interval, + is a second quantifier; so is ? after {n}.
  std::string quantifier() {
    for (const std::string_view simple : {"*?", "*+", "*", "+?", "++", "+", "??", "?+", "?"}) {
      if (take(simple)) return std::string(simple);
    }
    if (!rest_.starts_with('{')) return {};
    const size_t close = rest_.find_first_not_of("0123456789,", 1);
    if (close == std::string_view::npos || rest_[close] != '}') return {};
    const std::string_view bounds = rest_.substr(1, close - 1);
    const auto commas = std::count(bounds.begin(), bounds.end(), ',');
    if (commas > 1 || std::ssize(bounds) == commas) return {};
    rest_.remove_prefix(close + 1);
    return fmt::format("{{{}{}}}{}", bounds[0] == ',' ? "0" : "", bounds,
                       commas == 1 && take("?") ? "?" : "");
  }

  std::string repeated(std::string item, int depth) {
    item += quantifier();
    for (std::string next = quantifier(); !next.empty(); next = quantifier()) {
      check_depth(++depth);
      item = fmt::format("(?:{}){}", item, next);
    }
    return item;
  }

  // What follows a backslash, of the kinds that mean the same inside and outside a class.
  std::string escape() {
    if (take("s")) return "\\p{White_Space}";  // PCRE2's own \s includes U+180E
    if (take("S")) return "\\P{White_Space}";
    if (take("v")) return "\\x0B";
    if (take("u")) return fmt::format("\\x{{{}}}", take_bytes(4));
    if (take("x{")) return fmt::format("\\x{{{}}}", take_until_brace());
    if (take("p{")) return property(false);
    if (take("P{")) return property(true);
    const std::string name = take_character();
    if (name == "x" && rest_.size() >= 2 && rest_[0] < '8') return fmt::format("\\x{{{}}}", take_bytes(2));
    const bool is_shared = std::string_view("dDtnrfae").find(name[0]) != std::string_view::npos;
    if (!is_shared && name.size() == 1 && std::isalnum(static_cast<uint8_t>(name[0])) != 0)
      unsupported("\\" + name);
    return "\\" + name;
  }

  std::string property(bool negated) {
    negated ^= take("^");
    const std::string name = take_until_brace();
    // A bare script name means "script extensions" to PCRE2, which takes in shared punctuation.
    return fmt::format("\\{}{{{}{}}}", negated ? 'P' : 'p', is_script_name(name) ? "sc:" : "", name);
  }

  // A set of characters: the members of one PCRE2 class, and groups for what a class cannot say.
  struct Union {
    std::string members;
    std::string groups;  // each after a '|'

    std::string matcher() const {
      if (groups.empty()) return members.empty() ? "(*F)" : "[" + members + "]";
      return members.empty() ? fmt::format("(?>{})", groups.substr(1))
                             : fmt::format("(?>[{}]{})", members, groups);
    }
  };

  void add_member(Union& set, int depth) {
    if (rest_.starts_with("[:")) unsupported(rest_.substr(0, rest_.find(']') + 1));
    if (take("[")) {
      const std::string inner = character_class(depth + 1);
      if (inner.starts_with('[') && !inner.starts_with("[^")) {
        set.members += inner.substr(1, inner.size() - 2);
      } else {
        set.groups += "|" + inner;
      }
    } else if (take("\\w")) {
      set.members += kWordMembers;
    } else if (take("\\W")) {
      set.groups += fmt::format("|[^{}]", kWordMembers);
    } else if (take("\\h")) {
      set.members += "0-9A-Fa-f";
    } else {
      set.members += class_character();
      if (rest_.size() > 1 && rest_[1] != ']' && rest_[1] != '[' && take("-"))
        set.members += "-" + end_of_range();
    }
  }

  // PCRE2 looks up the other case of each character in a range, and cannot be interrupted meanwhile.
  std::string end_of_range() {
    std::string last = class_character();
    if (ignores_case_ && last.size() > 2 && ++wide_caseless_ranges_ > kMaxCaselessRanges) {
      throw LimitError("pattern {}: more than the limit of {} ranges ignore case", quote(pattern_),
                       kMaxCaselessRanges);
    }
    return last;
  }

  std::string class_character() {
    if (take("\\")) return escape();
    const std::string character = take_character();
    return character.find_first_of("-^]:.=") == 0 ? "\\" + character : character;
  }

  std::string character_class(int depth) {
    check_depth(depth);
    const bool negated = take("^");
    std::string conditions;  // the operands of && but the last, as lookaheads
    Union set;
    if (rest_.starts_with(']')) add_member(set, depth);
    while (!take("]")) {
      if (take("&&")) {
        conditions += "(?=" + std::exchange(set, {}).matcher() + ")";
      } else {
        add_member(set, depth);
      }
    }
    if (conditions.empty() && set.groups.empty()) return (negated ? "[^" : "[") + set.members + "]";
    const std::string matcher = conditions + set.matcher();
    return negated ? "(?:(?!" + matcher + ")(?s:.))" : "(?:" + matcher + ")";
  }

  std::string_view pattern_;
  std::string_view rest_;
  bool ignores_case_ = false;
  int wide_caseless_ranges_ = 0;
};

}  // namespace

std::string translate_oniguruma(std::string_view pattern) {
  if (pattern.size() > kMaxPatternBytes) {
    throw LimitError("pattern {}: longer than the limit of {} bytes", quote(pattern), kMaxPatternBytes);
  }
  if (auto linear = linear_equivalent(pattern)) return *std::move(linear);
  // Jais 2 cuts runs of spaces into blocks. If the first block saw no line end ahead, no later one will.
  std::string guarded;
  append_replacing(guarded, pattern, R"(|\s*[\r\n]+|\s{512})", R"(|(?<![^\S\r\n])\s*[\r\n]+|\s{512})");
  return PatternTranslator(guarded).translate();
}

}  // namespace suri
