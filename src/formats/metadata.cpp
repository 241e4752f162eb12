#include "formats/metadata.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <utility>

#include "base/decimal.h"
#include "base/error.h"

namespace suri {
namespace {

std::string describe_value(const MetaValue& value) {
  if (const auto* flag = std::get_if<bool>(&value)) return *flag ? "true" : "false";
  if (const auto* integer = std::get_if<int64_t>(&value)) return std::to_string(*integer);
  if (const auto* real = std::get_if<double>(&value)) return fmt::format("{}", *real);
  if (const auto* text = std::get_if<std::string>(&value)) return "the string " + quote(*text);
  if (std::holds_alternative<std::vector<int64_t>>(value)) return "an array of integers";
  return std::holds_alternative<std::vector<double>>(value) ? "an array of floats" : "an array of strings";
}

template <class T>
std::string describe_type() {
  if constexpr (std::is_same_v<T, bool>) {
    return "true or false";
  } else if constexpr (std::is_arithmetic_v<T>) {
    return fmt::format("a {}-bit {}", sizeof(T) * 8, std::is_integral_v<T> ? "integer" : "float");
  } else {
    return "a string";
  }
}

template <class T>
std::optional<T> value_as(const MetaValue& value) {
  const auto* integer = std::get_if<int64_t>(&value);
  const auto* real = std::get_if<double>(&value);
  if constexpr (std::is_floating_point_v<T>) {
    if (integer) return static_cast<T>(*integer);
    if (real && (!std::isfinite(*real) || std::abs(*real) <= std::numeric_limits<T>::max())) {
      return static_cast<T>(*real);
    }
  } else if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>) {
    constexpr auto kLowest = static_cast<double>(std::numeric_limits<T>::min());  // exact, unlike the highest
    if (integer && std::in_range<T>(*integer)) return static_cast<T>(*integer);
    if (real && *real >= kLowest && *real < -kLowest && std::trunc(*real) == *real)
      return static_cast<T>(*real);
  } else if (const T* exact = std::get_if<T>(&value)) {
    return *exact;
  }
  return std::nullopt;
}

template <class T>
bool is_empty_array(const MetaValue& value) {
  const auto* array = std::get_if<std::vector<T>>(&value);
  return array && array->empty();
}

template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  if constexpr (std::is_integral_v<Number>) {
    Number number{};
    const char* end = text.data() + text.size();
    const auto [stop, status] = std::from_chars(text.data(), end, number);
    return status == std::errc{} && stop == end ? std::optional(number) : std::nullopt;
  } else {
    const std::optional<double> number = parse_decimal(text);
    return number && std::isfinite(*number) ? number : std::nullopt;
  }
}

}  // namespace

const MetaValue* Metadata::find_value(std::string_view key) const {
  const auto found = entries_.find(key);
  return found == entries_.end() ? nullptr : &found->second;
}

void Metadata::set(std::string key, MetaValue value) {
  entries_.insert_or_assign(std::move(key), std::move(value));
}

bool Metadata::is_null(std::string_view key) const { return std::ranges::find(nulls_, key) != nulls_.end(); }

void Metadata::erase(std::string_view key) {
  if (const auto found = entries_.find(key); found != entries_.end()) entries_.erase(found);
}

template <class T>
std::optional<T> Metadata::find(std::string_view key) const {
  const MetaValue* value = find_value(key);
  if (!value) return std::nullopt;
  if (std::optional<T> result = value_as<T>(*value)) return result;
  throw FormatError("{}: key {} must be {}, but is {}", source_, quote(key), describe_type<T>(),
                    describe_value(*value));
}

template <class T>
T Metadata::get(std::string_view key) const {
  if (std::optional<T> value = find<T>(key)) return std::move(*value);
  throw FormatError("{}: key {} is missing", source_, quote(key));
}

template <class T>
const std::vector<T>* Metadata::find_array(std::string_view key) const {
  static const std::vector<T> empty;
  const MetaValue* value = find_value(key);
  if (!value) return nullptr;
  if (const auto* array = std::get_if<std::vector<T>>(value)) return array;
  if (is_empty_array<int64_t>(*value) || is_empty_array<double>(*value) ||
      is_empty_array<std::string>(*value)) {
    return &empty;
  }
  throw FormatError("{}: key {} must be {}, but is {}", source_, quote(key), describe_value(empty),
                    describe_value(*value));
}

void Metadata::apply_override(std::string_view assignment) {
  const auto refusal = [&](std::string_view cause) {
    return ArgumentError("override {}: {}", quote(assignment), cause);
  };
  const size_t equals = assignment.find('=');
  const size_t colon = assignment.find(':', equals);
  if (equals == 0 || colon == std::string_view::npos) {
    throw refusal("expected KEY=TYPE:VALUE, where TYPE is int, float, bool or str");
  }
  std::string key(assignment.substr(0, equals));
  const std::string_view type = assignment.substr(equals + 1, colon - equals - 1);
  const std::string_view text = assignment.substr(colon + 1);
  if (type == "int") {
    const auto number = parse_number<int64_t>(text);
    if (!number) throw refusal("the value is not a 64-bit integer");
    set(std::move(key), *number);
  } else if (type == "float") {
    const auto number = parse_number<double>(text);
    if (!number) throw refusal("the value is not a finite number");
    set(std::move(key), *number);
  } else if (type == "bool") {
    if (text != "true" && text != "false") throw refusal("the value must be true or false");
    set(std::move(key), text == "true");
  } else if (type == "str") {
    set(std::move(key), std::string(text));
  } else {
    throw refusal("the type must be int, float, bool or str");
  }
}

template std::optional<bool> Metadata::find(std::string_view) const;
template std::optional<int> Metadata::find(std::string_view) const;
template std::optional<int64_t> Metadata::find(std::string_view) const;
template std::optional<float> Metadata::find(std::string_view) const;
template std::optional<double> Metadata::find(std::string_view) const;
template std::optional<std::string> Metadata::find(std::string_view) const;
template bool Metadata::get(std::string_view) const;
template int Metadata::get(std::string_view) const;
template int64_t Metadata::get(std::string_view) const;
template float Metadata::get(std::string_view) const;
template double Metadata::get(std::string_view) const;
template std::string Metadata::get(std::string_view) const;
template const std::vector<int64_t>* Metadata::find_array(std::string_view) const;
template const std::vector<double>* Metadata::find_array(std::string_view) const;
template const std::vector<std::string>* Metadata::find_array(std::string_view) const;

}  // namespace suri
