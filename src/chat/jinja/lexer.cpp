#include "chat/jinja/lexer.h"

#include <algorithm>

#include "base/error.h"
#include "chat/jinja/characters.h"
#include "chat/jinja/literals.h"
#include "chat/jinja/text_algorithms.h"

namespace suri::jinja {
namespace {

class Lexer {
 public:
  Lexer(std::string_view source, int& line) : source_(source), line_(line) {}

  std::vector<Lexeme> run() {
    while (at_ < source_.size()) {
      const size_t opening = find_opening();
      read_text(opening);
      if (opening == source_.size()) break;
      if (source_[at_ + 1] == '#') {
        skip_comment();
      } else if (const size_t word_end = match_tag_word(at_, "raw"); closes_tag(word_end)) {
        read_raw(word_end);
      } else {
        read_tag();
      }
    }
    emit(Lexeme::kEnd, 0);
    return std::move(lexemes_);
  }

 private:
  bool has(size_t at, std::string_view text) const {
    return at <= source_.size() && source_.substr(at).starts_with(text);
  }
  bool has_sign(size_t at) const { return has(at, "-") || has(at, "+"); }
  bool closes_tag(size_t at) const { return at != kNotFound && has(at + has_sign(at), "%}"); }

  void advance_to(size_t end) {
    line_ += static_cast<int>(std::count(source_.begin() + at_, source_.begin() + end, '\n'));
    at_ = end;
  }

  void emit(Lexeme::Kind kind, size_t size, Value value = {}) {
    lexemes_.push_back({kind, line_, source_.substr(at_, size), std::move(value)});
    advance_to(at_ + size);
  }

  template <class Test>
  size_t skip_while(size_t at, Test test) const {
    while (at < source_.size()) {
      const Character next = first_character(source_.substr(at));
      if (!test(next.code)) break;
      at += next.bytes.size();
    }
    return at;
  }

  size_t find_opening() const {
    size_t at = source_.find('{', at_);
    while (at != kNotFound && !has(at, "{{") && !has(at, "{%") && !has(at, "{#"))
      at = source_.find('{', at + 1);
    return std::min(at, source_.size());
  }

  // If the tag at `opening` starts with `word`: the offset past it and any white space.
  size_t match_tag_word(size_t opening, std::string_view word) const {
    if (!has(opening, "{%")) return kNotFound;
    const size_t at = skip_while(opening + 2 + has_sign(opening + 2), is_space);
    return has(at, word) ? skip_while(at + word.size(), is_space) : kNotFound;
  }

  // The text up to the tag at `opening`, less the white space that the tag removes.
  void read_text(size_t opening) {
    Text text(source_.substr(at_, opening - at_));
    if (has(opening + 2, "-")) {
      text = strip(text, Side::kRight);
    } else if (opening < source_.size() && !has(opening + 2, "+") && !has(opening, "{{")) {
      const size_t line_start = text.view().rfind('\n') + 1;
      const bool starts_line = line_start > 0 || at_ == 0 || source_[at_ - 1] == '\n';
      if (starts_line && strip(text.slice(line_start), Side::kLeft).empty()) text = text.slice(0, line_start);
    }
    if (!text.empty()) emit(Lexeme::kText, text.size(), text);
    advance_to(opening);
  }

  // Passes the end of a tag, which starts at `at` with any sign, and the white space that it removes.
  void pass_closing(size_t at, bool trims_newline) {
    const size_t end = at + has_sign(at) + 2;
    if (has(at, "-")) return advance_to(skip_while(end, is_space));
    advance_to(end + (trims_newline && !has(at, "+") && has(end, "\n")));
  }

  void skip_comment() {
    const size_t start = at_ + 2 + has_sign(at_ + 2);
    const size_t end = source_.find("#}", start);
    if (end == kNotFound) throw FormatError("a comment is not closed");
    pass_closing(end - (end > start && has_sign(end - 1)), true);
  }

  void read_raw(size_t word_end) {
    pass_closing(word_end, false);
    for (size_t opening = source_.find("{%", at_); opening != kNotFound;
         opening = source_.find("{%", opening + 2)) {
      if (const size_t end = match_tag_word(opening, "endraw"); closes_tag(end)) {
        read_text(opening);
        return pass_closing(end, true);
      }
    }
    throw FormatError("'raw' has no 'endraw'");
  }

  void read_tag() {
    const bool prints = has(at_, "{{");
    emit(prints ? Lexeme::kPrintBegin : Lexeme::kTagBegin, 2 + has_sign(at_ + 2));
    open_brackets_ = 0;
    for (advance_to(skip_while(at_, is_space)); at_ < source_.size(); advance_to(skip_while(at_, is_space))) {
      if (open_brackets_ <= 0 && (prints ? has(at_ + has(at_, "-"), "}}") : closes_tag(at_))) {
        lexemes_.push_back({prints ? Lexeme::kPrintEnd : Lexeme::kTagEnd, line_, prints ? "}}" : "%}", {}});
        return pass_closing(at_, !prints);
      }
      read_inside_tag();
    }
  }

  void read_inside_tag() {
    const std::string_view rest = source_.substr(at_);
    const char first = rest[0];
    if (first == '"' || first == '\'') {
      const Literal literal = read_string_literal(rest);
      return emit(Lexeme::kString, literal.size, literal.value);
    }
    if (first >= '0' && first <= '9') {
      const Literal literal = read_number_literal(rest, source_[at_ - 1] == '.');
      return emit(Lexeme::kNumber, literal.size, literal.value);
    }
    const size_t name_end =
        skip_while(at_, [](char32_t code) { return code == '_' || is_letter(code) || is_decimal(code); });
    if (name_end > at_) return emit(Lexeme::kName, name_end - at_);
    for (const std::string_view pair : {"//", "**", "==", "!=", "<=", ">="}) {
      if (rest.starts_with(pair)) return emit(Lexeme::kPunctuation, 2);
    }
    if (std::string_view("+-*/%~()[]{}<>=.:|,").find(first) == kNotFound) {
      throw FormatError("unexpected character {}", quote(first_character(rest).bytes));
    }
    if (first == '(' || first == '[' || first == '{') ++open_brackets_;
    if (first == ')' || first == ']' || first == '}') --open_brackets_;
    emit(Lexeme::kPunctuation, 1);
  }

  std::string_view source_;
  int& line_;
  size_t at_ = 0;
  int open_brackets_ = 0;  // while there are any, }} closes dicts and not the tag
  std::vector<Lexeme> lexemes_;
};

}  // namespace

std::vector<Lexeme> split_lexemes(std::string_view source, int& line) { return Lexer(source, line).run(); }

}  // namespace suri::jinja
