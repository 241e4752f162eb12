#include "chat/replies/argument_reader.h"

#include <nlohmann/json.hpp>

#include "base/error.h"

namespace suri {
namespace {

void append_escaped(std::string& json, std::string_view text) {
  for (const char byte : text) {
    if (const size_t index = std::string_view("\"\\\n\r\t").find(byte); index != std::string_view::npos) {
      json += {'\\', "\"\\nrt"[index]};
    } else if (static_cast<uint8_t>(byte) < ' ') {
      json += fmt::format("\\u{:04x}", static_cast<int>(byte));
    } else {
      json += byte;
    }
  }
}

// Up to and with the closing quote, which is not copied.
Fit copy_escaped(Unread& input, std::string& json) {
  while (true) {
    append_escaped(json, input.take(input.text.find_first_of("\"\\")));
    if (input.text.starts_with('"')) return input.skip("\"");
    const size_t length = input.text.starts_with("\\u") ? 6 : 2;
    if (input.text.size() < length) return Fit::kMaybe;
    const std::string_view escape = input.text.substr(0, length);
    if (escape.find_first_not_of(length == 6 ? "0123456789abcdefABCDEF" : "\"\\/bfnrt",
                                 length == 6 ? 2 : 1) != escape.npos)
      return Fit::kNo;
    json += input.take(length);
  }
}

// Calls `take(text)` for what comes before the closing of `quotes`, and drops that.
template <class Take>
Fit copy_raw(Unread& input, const Quotes& quotes, Take take) {
  const std::string_view stop = quotes.stop();
  take(input.take(std::min(input.before(quotes.close), input.before(stop))));
  const Fit whole = input.skip(quotes.close);
  return whole != Fit::kNo || input.text.empty() ? whole : input.skip(stop);
}

Fit copy_text(Unread& input, const Quotes& quotes, std::string& json) {
  return quotes.escapes ? copy_escaped(input, json)
                        : copy_raw(input, quotes, [&](std::string_view text) { append_escaped(json, text); });
}

std::string_view json_word(std::string_view word) {
  return word == "True" ? "true" : word == "False" ? "false" : word == "None" ? "null" : word;
}

}  // namespace

Fit ArgumentReader::read(Unread& input, std::string& json) {
  while (step_ != nullptr) {
    if (const Fit fit = (this->*step_)(input, json); fit != Fit::kYes)
      return fit == Fit::kMaybe && input.is_all ? Fit::kNo : fit;
  }
  return Fit::kYes;
}

Fit ArgumentReader::go_to(Step step) {
  step_ = step;
  return Fit::kYes;
}

Fit ArgumentReader::open(char bracket, std::string& json) {
  json += bracket;
  brackets_ += bracket == '{' ? '}' : ']';
  is_first_ = true;
  return go_to(&ArgumentReader::member_or_close);
}

Fit ArgumentReader::open_arguments(Unread& input, std::string& json) {
  const Fit fit = input.skip(outer_.open);
  return fit == Fit::kYes ? open('{', json) : fit;
}

Fit ArgumentReader::member_or_close(Unread& input, std::string& json) {
  const bool in_array = brackets_.back() == ']';
  const std::string_view close = in_array ? "~]" : notation().close;
  Fit closes = close.empty() ? Fit::kNo : input.skip(close);
  if (closes == Fit::kNo) {
    const std::string separator(is_first_ ? "" : in_array ? "~," : notation().separator);
    const Fit goes_on = input.skip(separator + std::string(in_array ? "~" : notation().key.open));
    if (goes_on == Fit::kYes) {
      if (!is_first_) json += ", ";
      key_.clear();
      return go_to(in_array ? &ArgumentReader::value : &ArgumentReader::key);
    }
    // With nothing to close them, arguments that are cut off look whole.
    closes = goes_on == Fit::kNo && close.empty() && !input.is_all ? Fit::kYes : goes_on;
  }
  if (closes != Fit::kYes) return closes;
  json += brackets_.back();
  brackets_.pop_back();
  return end_value();
}

Fit ArgumentReader::end_value() {
  is_first_ = false;
  if (brackets_.empty()) return go_to(nullptr);
  return go_to(is_outermost() && quotes_ != &outer_.string ? &ArgumentReader::close_argument
                                                           : &ArgumentReader::member_or_close);
}

Fit ArgumentReader::key(Unread& input, std::string& json) {
  const Fit fit = copy_text(input, notation().key, key_);
  if (fit != Fit::kYes) return fit;
  json += '"' + key_ + "\": ";
  return go_to(&ArgumentReader::assign);
}

Fit ArgumentReader::assign(Unread& input, std::string& /*json*/) {
  const Fit fit = input.skip(notation().assign);
  return fit == Fit::kYes ? go_to(is_outermost() ? &ArgumentReader::argument : &ArgumentReader::value) : fit;
}

// Where a string has no mark of its own, only the schema tells it from another value.
Fit ArgumentReader::argument(Unread& input, std::string& json) {
  quotes_ = nullptr;
  if (outer_.string.open == outer_.other.open) {
    const Json name = Json::parse('"' + key_ + '"', nullptr, false);
    key_ = name.is_string() ? name.get<std::string>() : "";
    if (schema_.property_takes_only_strings(key_)) return open_string(outer_.string, json);
    return go_to(schema_.property_takes_strings(key_) ? &ArgumentReader::doubtful_argument
                                                      : &ArgumentReader::value);
  }
  Fit fit = input.skip(outer_.string.open);
  if (fit == Fit::kYes) return open_string(outer_.string, json);
  if (fit == Fit::kNo) fit = input.skip(outer_.other.open);
  return fit == Fit::kYes ? go_to(&ArgumentReader::value) : fit;
}

Fit ArgumentReader::doubtful_argument(Unread& input, std::string& json) {
  const Fit fit = copy_raw(input, outer_.string, [&](std::string_view text) { doubtful_ += text; });
  if (fit != Fit::kYes) return fit;
  const std::string_view spelled = outer_.python_words ? json_word(doubtful_) : doubtful_;
  bool is_string = true;
  try {
    const Json other = parse_json(spelled, key_);
    is_string = other.is_string() || !schema_.property_takes(key_, other);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): then it is no other value
  }
  json += is_string ? Json(doubtful_).dump(-1, ' ', false, Json::error_handler_t::replace) : spelled;
  doubtful_.clear();
  is_first_ = false;
  return go_to(&ArgumentReader::member_or_close);
}

Fit ArgumentReader::close_argument(Unread& input, std::string& /*json*/) {
  const Fit fit =
      outer_.other.close.empty() ? Fit::kYes : input.skip(kGap + std::string(outer_.other.stop()));
  return fit == Fit::kYes ? go_to(&ArgumentReader::member_or_close) : fit;
}

Fit ArgumentReader::value(Unread& input, std::string& json) {
  if (input.skip("~") == Fit::kMaybe) return Fit::kMaybe;
  if (const Fit fit = input.skip(inner().string.open); fit != Fit::kNo)
    return fit == Fit::kYes ? open_string(inner().string, json) : fit;
  if (input.text.starts_with('{') || input.text.starts_with('[')) return open(input.take(1)[0], json);
  const size_t length = input.text.find_first_not_of("+-.0123456789ENFTaeflnorstu");
  if (length == std::string_view::npos) return Fit::kMaybe;
  const std::string_view word = json_word(input.text.substr(0, length));
  if (!Json::accept(word)) return Fit::kNo;
  json += word;
  input.take(length);
  return end_value();
}

Fit ArgumentReader::open_string(const Quotes& quotes, std::string& json) {
  quotes_ = &quotes;
  json += '"';
  return go_to(&ArgumentReader::string);
}

Fit ArgumentReader::string(Unread& input, std::string& json) {
  const Fit fit = copy_text(input, *quotes_, json);
  if (fit != Fit::kYes) return fit;
  json += '"';
  return end_value();
}

}  // namespace suri
