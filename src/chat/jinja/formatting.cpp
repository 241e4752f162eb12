#include "chat/jinja/formatting.h"

#include <algorithm>

#include "base/error.h"
#include "chat/jinja/access.h"
#include "chat/jinja/characters.h"
#include "chat/jinja/dict.h"
#include "chat/jinja/format_field.h"
#include "chat/jinja/operators.h"
#include "chat/jinja/printing.h"
#include "chat/jinja/text_algorithms.h"

namespace suri::jinja {
namespace {

class PatternReader {
 public:
  explicit PatternReader(const Text& pattern) : pattern_(pattern), rest_(pattern) {}

  const Text& rest() const { return rest_; }
  bool at_end() const { return rest_.empty(); }

  Text take(size_t bytes) {
    Text front = rest_.slice(0, bytes);
    rest_ = rest_.slice(bytes);
    return front;
  }

  // Up to the first of `stops`, or the end.
  Text take_until(std::string_view stops) {
    const size_t size = std::min(rest_.view().find_first_of(stops), rest_.size());
    spend(1 + size);
    return take(size);
  }

  // The next character if it is one of `choices`, or else zero.
  char take_one_of(std::string_view choices) {
    spend();
    return !at_end() && choices.find(rest_.view()[0]) != kNotFound ? take(1).view()[0] : '\0';
  }

  char expect_one_of(std::string_view choices) {
    const char found = take_one_of(choices);
    if (found == 0) fail();
    return found;
  }

  std::optional<int64_t> take_number() {
    std::optional<int64_t> number;
    while (const char digit = take_one_of("0123456789")) {
      number = std::min(number.value_or(0) * 10 + (digit - '0'), kMaxTextBytes);
    }
    return number;
  }

  [[noreturn]] void fail() const { throw FormatError("{} is not a valid format", quote(pattern_.view())); }

 private:
  Text pattern_;
  Text rest_;
};

class PercentFormatter {
 public:
  PercentFormatter(const Text& pattern, const Value& values)
      : pattern_(pattern), reader_(pattern), source_(values), values_(tuple_or_single(values)) {}

  Text run() {
    TextBuilder out;
    for (out.add(reader_.take_until("%")); !reader_.at_end(); out.add(reader_.take_until("%"))) {
      const Text percent = reader_.take(1);
      out.add(reader_.take_one_of("%") ? percent : admit(pattern_, field()));
    }
    const Sequence* sequence = source_.as<Sequence>();
    const bool may_be_unused =
        source_.as<Dict>() || source_.is_undefined() || (sequence && sequence->kind() == Sequence::kList);
    if (used_ < values_.size() && !may_be_unused) {
      throw FormatError("too many values for the format {}", quote(pattern_.view()));
    }
    return out.finish().as_markup(pattern_.is_markup());
  }

 private:
  Value next_value() {
    if (used_ == values_.size())
      throw FormatError("too few values for the format {}", quote(pattern_.view()));
    return values_[used_++];
  }

  std::optional<Value> named_value() {
    if (!reader_.take_one_of("(")) return std::nullopt;
    const Text key = reader_.take_until(")");
    reader_.expect_one_of(")");
    if (!source_.as<Dict>()) source_.refuse("a dict for a format with names");
    const Value* value = source_.as<Dict>()->table().find(key);
    if (!value) throw FormatError("no value is named {}", quote(key.view()));
    return *value;
  }

  int64_t size() {
    return reader_.take_one_of("*") ? next_value().to_index() : reader_.take_number().value_or(0);
  }

  FieldStyle read_style() {
    FieldStyle style;
    while (const char flag = reader_.take_one_of("-+ #0")) {
      if (flag == '-') style.align = '<';
      if (flag == '+' || (flag == ' ' && style.sign == 0)) style.sign = flag;
      style.alternate |= flag == '#';
      style.zero_padded |= flag == '0';
    }
    style.width = size();
    if (style.width < 0) style.align = '<';
    style.width = std::abs(style.width);
    if (style.align == '<') style.zero_padded = false;
    if (reader_.take_one_of(".")) style.precision = std::max<int64_t>(size(), 0);
    reader_.take_one_of("hlL");
    style.type = reader_.expect_one_of("srcdiuoxXeEfFgG");
    if (style.type == 'i' || style.type == 'u') style.type = 'd';
    return style;
  }

  Text field() {
    const std::optional<Value> named = named_value();
    FieldStyle style = read_style();
    Value value = named ? *named : next_value();
    if (style.type == 's' || style.type == 'r' || (style.type == 'c' && value.text())) {
      const Text text = style.type == 'r' ? to_repr(value) : to_string(value);
      const FieldStyle plain{
          .align = style.align == '<' ? '<' : '>', .width = style.width, .precision = style.precision};
      return format_field(text, plain).as_markup(text.is_markup());
    }
    if (style.type == 'd' && value.is_float()) value = float_to_integer(value.to_float());
    return format_field(value, style);
  }

  const Text& pattern_;
  PatternReader reader_;
  const Value& source_;
  Items values_;
  size_t used_ = 0;
};

FieldStyle parse_field_style(const Text& specification) {
  constexpr std::string_view kAlignments = "<>^=";
  PatternReader reader(specification);
  FieldStyle style;
  const size_t first = character_offset(specification.view(), 1);
  if (first < specification.size() && kAlignments.find(specification.view()[first]) != kNotFound) {
    style.fill = reader.take(first);
  }
  style.align = reader.take_one_of(kAlignments);
  style.sign = reader.take_one_of("+- ");
  style.alternate = reader.take_one_of("#") != 0;
  style.zero_padded = reader.take_one_of("0") != 0;
  style.width = reader.take_number().value_or(0);
  style.grouping = reader.take_one_of(",_");
  if (reader.take_one_of(".")) style.precision = reader.take_number();
  style.type = reader.take_one_of("sbcdoxXeEfFgG%");
  if (!reader.at_end()) reader.fail();
  return style;
}

class BraceFormatter {
 public:
  BraceFormatter(const Text& pattern, const Arguments& arguments)
      : pattern_(pattern), reader_(pattern), arguments_(arguments) {}

  Text run() {
    TextBuilder out;
    for (out.add(reader_.take_until("{}")); !reader_.at_end(); out.add(reader_.take_until("{}"))) {
      const Text brace = reader_.take(1);
      const bool doubled = reader_.take_one_of(brace.view()) != 0;
      if (!doubled && brace.view() == "}") reader_.fail();
      out.add(doubled ? brace : admit(pattern_, field()));
    }
    return out.finish().as_markup(pattern_.is_markup());
  }

 private:
  Value argument() {
    const std::optional<int64_t> number = reader_.take_number();
    const Text name = reader_.take_until(".[!:}");
    if (!name.empty()) {
      const Value* value = arguments_.find(name.view());
      if (!value) throw FormatError("no value is named {}", quote(name.view()));
      return *value;
    }
    const size_t index = number ? *number : next_++;
    if (index >= arguments_.positional.size()) {
      throw FormatError("too few values for the format {}", quote(pattern_.view()));
    }
    return arguments_.positional[index];
  }

  // An argument, followed by any .attribute and [key].
  Value selected_value() {
    Value value = argument();
    while (const char selector = reader_.take_one_of(".[")) {
      if (selector == '.') {
        value = get_attribute(value, reader_.take_until(".[!:}"));
        continue;
      }
      const std::optional<int64_t> index = reader_.take_number();
      value = get_item(value, index ? Value(*index) : Value(reader_.take_until("]")));
      reader_.expect_one_of("]");
    }
    return value;
  }

  // What follows the colon, where {} stands for an argument, as in {:>{width}}.
  Text specification() {
    TextBuilder out;
    for (out.add(reader_.take_until("{}")); reader_.take_one_of("{"); out.add(reader_.take_until("{}"))) {
      out.add(to_string(selected_value()));
      reader_.expect_one_of("}");
    }
    return out.finish();
  }

  Text field() {
    Value value = selected_value();
    if (reader_.take_one_of("!"))
      value = reader_.expect_one_of("sr") == 'r' ? to_repr(value) : to_string(value);
    const Text style = reader_.take_one_of(":") ? specification() : Text();
    reader_.expect_one_of("}");
    return style.empty() ? to_string(value) : format_field(value, parse_field_style(style));
  }

  const Text& pattern_;
  PatternReader reader_;
  const Arguments& arguments_;
  size_t next_ = 0;
};

}  // namespace

Text format_with_percent(const Text& pattern, const Value& values) {
  return PercentFormatter(pattern, values).run();
}

Text format_with_braces(const Text& pattern, const Arguments& arguments) {
  return BraceFormatter(pattern, arguments).run();
}

}  // namespace suri::jinja
