#include "base/error.h"
#include "chat/jinja/access.h"
#include "chat/jinja/builtin.h"
#include "chat/jinja/characters.h"
#include "chat/jinja/dict.h"
#include "chat/jinja/formatting.h"
#include "chat/jinja/operators.h"
#include "chat/jinja/printing.h"
#include "chat/jinja/text_algorithms.h"

namespace suri::jinja {
namespace {

// A string as it is, or a number of spaces.
Text indentation(const Value& width) {
  return width.text() ? *width.text() : pad({}, width.to_index(), Side::kLeft, Text(" "));
}

template <Casing casing>
Value case_filter(const Call& call) {
  return change_case(to_string(call.self), casing);
}

Value center_filter(const Call& call) {
  return pad(to_string(call.self), call.index(0, 80), Side::kBoth, Text(" "));
}
Value escape_filter(const Call& call) { return escape_html(to_string(call.self)); }
Value forceescape_filter(const Call& call) { return escape_html(to_string(call.self).as_markup(false)); }
Value safe_filter(const Call& call) { return to_string(call.self).as_markup(true); }
Value string_filter(const Call& call) { return to_string(call.self); }
Value trim_filter(const Call& call) { return strip(to_string(call.self), Side::kBoth, call.text(0)); }

Value format_filter(const Call& call) {
  const Arguments& arguments = call.arguments;
  if (arguments.named.empty())
    return format_with_percent(to_string(call.self), tuple_of(arguments.positional));
  if (!arguments.positional.empty())
    throw FormatError("'format' takes values by position or by name, not both");
  Table table;
  for (const auto& [name, value] : arguments.named) table.set(name, value);
  return format_with_percent(to_string(call.self), make<Dict>(std::move(table)));
}

Value indent_filter(const Call& call) {
  const Text& text = call.self.to_text();
  const Text margin = indentation(call.get(0, 4));
  const Vector<Text> lines = split_lines(text + Text("\n"), false);
  TextBuilder out;
  for (size_t i = 0; i < lines.size(); ++i) {
    if (i > 0) out.add("\n");
    if (i == 0 ? call.flag(1) : call.flag(2) || !lines[i].empty()) out.add(margin);
    out.add(lines[i]);
  }
  return out.finish().as_markup(text.is_markup());
}

Value replace_filter(const Call& call) {
  return replace(to_string(call.self), to_string(call[0]).view(), to_string(call[1]), call.index(2, -1))
      .as_markup(false);
}

Value tojson_filter(const Call& call) {
  JsonStyle style{.ensure_ascii = call.flag(0), .sort_keys = call.flag(3)};
  if (call.has(1)) style.indent = indentation(call[1]);
  if (call.has(2)) {
    const Items separators = iterate(call[2]);
    if (separators.size() != 2) throw FormatError("'tojson' needs two separators");
    style.item_separator = separators[0].to_text();
    style.key_separator = separators[1].to_text();
  } else {
    style.item_separator = Text(style.indent ? "," : ", ");
    style.key_separator = Text(": ");
  }
  return to_json(call.self, style);
}

Value truncate_filter(const Call& call) {
  const int64_t limit = call.index(0, 255);
  const Value ending = call.get(2, Text("..."));
  const int64_t kept = limit - static_cast<int64_t>(length(ending));
  const int64_t leeway = call.index(3, 5);
  if (kept < 0 || leeway < 0) throw FormatError("'truncate': the length or the leeway is too small");
  if (static_cast<int64_t>(length(call.self)) <= limit + leeway) return call.self;
  Text start = get_slice(call.self, {}, kept, {}).to_text();
  const Text space(" ");
  if (!call.flag(1)) start = split(start, &space, 1, Side::kRight)[0];
  return apply(Operator::kAdd, start, ending);
}

void add_url_encoded(TextBuilder& out, const Value& value, bool in_query) {
  for_each_character(to_string(value), [&](const Character& next, Origin origin) {
    const char first = next.bytes[0];
    const bool is_plain = next.code < 0x80 && (is_letter(next.code) || is_decimal(next.code));
    if (is_plain || std::string_view(in_query ? "_.-~" : "_.-~/").find(first) != kNotFound)
      return out.add(next.bytes, origin);
    if (in_query && first == ' ') return out.add("+", origin);
    for (const char byte : next.bytes) {
      spend(4);
      out.add(fmt::format("%{:02X}", static_cast<unsigned char>(byte)), origin);
    }
  });
}

Value urlencode_filter(const Call& call) {
  TextBuilder out;
  if (call.self.text() || !is_iterable(call.self)) {
    add_url_encoded(out, call.self, false);
    return out.finish();
  }
  const Items pairs = call.self.as<Dict>() ? call.self.as<Dict>()->pairs() : iterate(call.self);
  for (size_t i = 0; i < pairs.size(); ++i) {
    const Items pair = iterate(pairs[i]);
    if (pair.size() != 2) throw FormatError("'urlencode' needs pairs of a key and a value");
    if (i > 0) out.add("&");
    add_url_encoded(out, pair[0], true);
    out.add("=");
    add_url_encoded(out, pair[1], true);
  }
  return out.finish();
}

Value wordcount_filter(const Call& call) {
  size_t count = 0;
  bool was_in_word = false;
  for_each_character(to_string(call.self), [&](const Character& next, Origin /*origin*/) {
    const bool in_word = is_letter(next.code) || is_numeric(next.code) || next.code == '_';
    count += in_word && !was_in_word;
    was_in_word = in_word;
  });
  return count;
}

constexpr Builtin kTextFilters[] = {
    {"capitalize", {}, case_filter<Casing::kCapitalized>},
    {"center", {"width?"}, center_filter},
    {"e", {}, escape_filter},
    {"escape", {}, escape_filter},
    {"forceescape", {}, forceescape_filter},
    {"format", {"*"}, format_filter},
    {"indent", {"width?", "first?", "blank?"}, indent_filter},
    {"lower", {}, case_filter<Casing::kLower>},
    {"replace", {"old", "new", "count?"}, replace_filter},
    {"safe", {}, safe_filter},
    {"string", {}, string_filter},
    {"title", {}, case_filter<Casing::kTitleFilter>},
    {"tojson", {"ensure_ascii?", "indent?", "separators?", "sort_keys?"}, tojson_filter},
    {"trim", {"chars?"}, trim_filter},
    {"truncate", {"length?", "killwords?", "end?", "leeway?"}, truncate_filter},
    {"upper", {}, case_filter<Casing::kUpper>},
    {"urlencode", {}, urlencode_filter},
    {"wordcount", {}, wordcount_filter},
};

}  // namespace

Builtins text_filters() { return kTextFilters; }

}  // namespace suri::jinja
