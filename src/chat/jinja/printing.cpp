#include "chat/jinja/printing.h"

#include <cmath>
#include <string>

#include "base/error.h"
#include "chat/jinja/characters.h"
#include "chat/jinja/comparison.h"
#include "chat/jinja/dict.h"
#include "chat/jinja/numbers.h"
#include "chat/jinja/text_algorithms.h"

namespace suri::jinja {
namespace {

std::string scalar_to_string(const Value& value) {
  if (value.is_none()) return "None";
  if (value.is_undefined()) return "Undefined";
  if (value.is_boolean()) return value.is_true() ? "True" : "False";
  if (value.is_float()) return float_to_string(value.to_float());
  return (value.to_integer() < 0 ? "-" : "") + integer_digits(value.to_integer(), 10);
}

std::string hex_escape(char letter, char32_t code, size_t width) {
  const std::string digits = integer_digits(code, 16);
  return std::string{'\\', letter} + std::string(width - digits.size(), '0') + digits;
}

// Writes `text` between quotes. `escape` gives the spelling of a character, or nothing to keep it.
template <class Escape>
void add_quoted(TextBuilder& out, const Text& text, char mark, Escape escape) {
  out.add(std::string_view(&mark, 1));
  for_each_character(text, [&](const Character& next, Origin origin) {
    if (next.code == '\\' || next.code == static_cast<char32_t>(mark)) out.add("\\", origin);
    const std::string escaped = next.code >= ' ' && next.code <= '~' ? std::string() : escape(next.code);
    out.add(escaped.empty() ? next.bytes : escaped, origin);
  });
  out.add(std::string_view(&mark, 1));
}

std::string python_escape(char32_t code) {
  if (code == '\n') return "\\n";
  if (code == '\r') return "\\r";
  if (code == '\t') return "\\t";
  if (is_printable(code)) return {};
  if (code <= 0xFF) return hex_escape('x', code, 2);
  return code <= 0xFFFF ? hex_escape('u', code, 4) : hex_escape('U', code, 8);
}

std::string json_escape(char32_t code, bool ensure_ascii) {
  const size_t short_form = std::u32string_view(U"\b\f\n\r\t").find(code);
  if (short_form != kNotFound) return {'\\', "bfnrt"[short_form]};
  if (code >= ' ' && !ensure_ascii) return {};
  if (code <= 0xFFFF) return hex_escape('u', code, 4);
  return hex_escape('u', 0xD7C0 + (code >> 10), 4) + hex_escape('u', 0xDC00 + (code & 0x3FF), 4);
}

class ReprWriter {
 public:
  void write(const Value& value) {
    // Through namespaces, values can be endlessly deep.
    const DepthGuard guard(depth_, kMaxValueDepth + 1, "values");
    if (value.text()) {
      write_text(*value.text());
    } else if (const Sequence* sequence = value.as<Sequence>()) {
      write_sequence(*sequence);
    } else if (const Dict* dict = value.as<Dict>()) {
      write_table("{", dict->table(), "}");
    } else if (const Namespace* space = value.as<Namespace>()) {
      write_table("<Namespace {", space->table, "}>");
    } else {
      write_other(value);
    }
  }

  Text finish() { return out_.finish(); }

 private:
  void write_other(const Value& value) {
    out_.add(value.object() ? fmt::format("<{} object>", value.type_name()) : scalar_to_string(value));
  }

  void write_text(const Text& text) {
    const bool use_double =
        find_first(text.view(), "'") != kNotFound && find_first(text.view(), "\"") == kNotFound;
    if (text.is_markup()) out_.add("Markup(");
    add_quoted(out_, text, use_double ? '"' : '\'', python_escape);
    if (text.is_markup()) out_.add(")");
  }

  void write_range(const Items& items) {
    const int64_t start = items.empty() ? 0 : items[0].to_index();
    const int64_t step = items.size() < 2 ? 1 : items[1].to_index() - start;
    const int64_t stop = start + step * static_cast<int64_t>(items.size());
    out_.add(fmt::format("range({}, {}{})", start, stop, step == 1 ? "" : fmt::format(", {}", step)));
  }

  void write_items(std::string_view open, const Items& items, std::string_view close) {
    out_.add(open);
    for (size_t i = 0; i < items.size(); ++i) {
      if (i > 0) out_.add(", ");
      write(items[i]);
    }
    out_.add(close);
  }

  void write_sequence(const Sequence& sequence) {
    const Items& items = sequence.items();
    if (sequence.kind() == Sequence::kList) return write_items("[", items, "]");
    if (sequence.kind() == Sequence::kTuple) return write_items("(", items, items.size() == 1 ? ",)" : ")");
    if (sequence.kind() == Sequence::kRange) return write_range(items);
    if (sequence.kind() == Sequence::kGenerator) return out_.add("<generator object>");
    out_.add(sequence.type_name());
    write_items("([", items, "])");
  }

  void write_table(std::string_view open, const Table& table, std::string_view close) {
    out_.add(open);
    for (const Table::Entry& entry : table.entries()) {
      if (&entry != table.entries().data()) out_.add(", ");
      write(entry.key);
      out_.add(": ");
      write(entry.value);
    }
    out_.add(close);
  }

  TextBuilder out_;
  int depth_ = 0;
};

class JsonWriter {
 public:
  explicit JsonWriter(const JsonStyle& style) : style_(style) {}

  void write(const Value& value, int level) {
    const Sequence* sequence = value.as<Sequence>();
    if (value.text()) {
      write_text(*value.text());
    } else if (sequence && sequence->kind() <= Sequence::kTuple) {
      const Items& items = sequence->items();
      write_members("[", items.size(), "]", level, [&](size_t i) { write(items[i], level + 1); });
    } else if (const Dict* dict = value.as<Dict>()) {
      write_table(dict->table(), level);
    } else {
      out_.add(spell_scalar(value));
    }
  }

  Text finish() { return out_.finish(); }

 private:
  static Text spell_scalar(const Value& value) {
    if (value.is_none()) return Text("null");
    if (value.is_boolean()) return Text(value.is_true() ? "true" : "false");
    if (!value.is_number()) value.refuse("a value that JSON can hold");
    const double number = value.to_float();
    if (std::isnan(number)) return Text("NaN");
    if (std::isinf(number)) return Text(number < 0 ? "-Infinity" : "Infinity");
    return to_string(value);
  }

  void write_text(const Text& text) {
    add_quoted(out_, text, '"', [&](char32_t code) { return json_escape(code, style_.ensure_ascii); });
  }

  void write_table(const Table& table, int level) {
    Vector<size_t> positions;
    if (style_.sort_keys) {
      Vector<Value> keys;
      for (const Table::Entry& entry : table.entries()) keys.push_back(entry.key);
      positions = sorted_positions(keys, false);
    }
    write_members("{", table.entries().size(), "}", level, [&](size_t i) {
      const Table::Entry& entry = table.entries()[style_.sort_keys ? positions[i] : i];
      write_text(entry.key.text() ? *entry.key.text() : spell_scalar(entry.key));
      out_.add(style_.key_separator);
      write(entry.value, level + 1);
    });
  }

  template <class WriteMember>
  void write_members(const char* open, size_t count, const char* close, int level, WriteMember write_member) {
    out_.add(open);
    for (size_t i = 0; i < count; ++i) {
      if (i > 0) out_.add(style_.item_separator);
      start_line(level + 1);
      write_member(i);
    }
    if (count > 0) start_line(level);
    out_.add(close);
  }

  void start_line(int level) {
    if (!style_.indent) return;
    out_.add("\n");
    out_.add_repeated(*style_.indent, level);
  }

  const JsonStyle& style_;
  TextBuilder out_;
};

}  // namespace

Text to_string(const Value& value) {
  if (value.text()) return *value.text();
  return value.is_undefined() ? Text() : to_repr(value);
}

Text to_repr(const Value& value) {
  ReprWriter writer;
  writer.write(value);
  return writer.finish();
}

Text to_json(const Value& value, const JsonStyle& style) {
  JsonWriter writer(style);
  writer.write(value, 0);
  return writer.finish();
}

}  // namespace suri::jinja
