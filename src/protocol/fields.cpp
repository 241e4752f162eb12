#include "protocol/fields.h"

#include <fmt/format.h>

#include <cfloat>
#include <cmath>
#include <nlohmann/json.hpp>

namespace suri {
namespace {

void convert_into(bool& target, const Json& value, const std::string& field) {
  if (!value.is_boolean()) reject_type(field, "true or false", value);
  target = value.get<bool>();
}

// Some languages write 40 as 40.0.
template <std::integral Integer>
void convert_into(Integer& target, const Json& value, const std::string& field) {
  if (!value.is_number()) reject_type(field, "a whole number", value);
  const double number = value.get<double>();
  if (number != std::floor(number)) reject(field, fmt::format("expected a whole number, not {}", number));
  const bool is_exact = sizeof(Integer) == 8 && value.is_number_integer();
  if (!is_exact && (number < std::numeric_limits<Integer>::min() ||
                    number >= -static_cast<double>(std::numeric_limits<Integer>::min())))
    reject(field, fmt::format("{} is out of range", dump(value)));
  target = value.get<Integer>();
}

void convert_into(float& target, const Json& value, const std::string& field) {
  if (!value.is_number()) reject_type(field, "a number", value);
  if (std::abs(value.get<double>()) > FLT_MAX) reject(field, fmt::format("{} is out of range", dump(value)));
  target = value.get<float>();
}

void convert_into(std::string& target, const Json& value, const std::string& field) {
  if (!value.is_string()) reject_type(field, "a string", value);
  target = value.get<std::string>();
}

template <class Item>
void convert_into(std::vector<Item>& target, const Json& value, const std::string& field) {
  if (!value.is_array()) reject_type(field, "a list", value);
  for (const Json& item : value) {
    const std::string name = fmt::format("{}[{}]", field, target.size());
    convert_into(target.emplace_back(), item, name);
  }
}

}  // namespace

void reject(const std::string& field, std::string_view cause) {
  throw FieldError(field, fmt::format("{}: {}", field, cause));
}

void reject_type(const std::string& field, std::string_view expected, const Json& given) {
  reject(field, fmt::format("expected {}, not {}", expected, given.type_name()));
}

template <class T>
T convert(const Json& value, const std::string& field) {
  T result{};
  convert_into(result, value, field);
  return result;
}

template bool convert(const Json&, const std::string&);
template int convert(const Json&, const std::string&);
template int64_t convert(const Json&, const std::string&);
template float convert(const Json&, const std::string&);
template std::string convert(const Json&, const std::string&);
template std::vector<int> convert(const Json&, const std::string&);
template std::vector<std::string> convert(const Json&, const std::string&);

Fields::Fields(const Json& object, std::string path) : object_(&object), path_(std::move(path)) {
  if (!object.is_object()) reject_type(path_.empty() ? "body" : path_, "an object", object);
}

std::string Fields::name(std::string_view key) const {
  return path_.empty() ? std::string(key) : fmt::format("{}.{}", path_, key);
}

const Json* Fields::find(std::string_view key) {
  asked_.insert(key);
  const auto found = object_->find(key);
  return found == object_->end() || found->is_null() ? nullptr : &*found;
}

const Json& Fields::require(std::string_view key) {
  const Json* value = find(key);
  if (value == nullptr) reject(name(key), "it is missing");
  return *value;
}

std::optional<int> Fields::within(std::string_view key, int least, int most) {
  const std::optional<int> value = optional<int>(key);
  if (value && (*value < least || *value > most)) {
    reject(name(key), most == INT_MAX
                          ? fmt::format("it must be {} or more, not {}", least, *value)
                          : fmt::format("it must be between {} and {}, not {}", least, most, *value));
  }
  return value;
}

void Fields::limit_items(std::string_view key, size_t most) {
  if (const Json* list = find(key); list != nullptr && list->is_array() && list->size() > most)
    reject(name(key), fmt::format("it has {} items, more than the limit of {}", list->size(), most));
}

Fields Fields::object(std::string_view key) {
  static const Json empty = Json::object();
  const Json* value = find(key);
  return Fields(value != nullptr ? *value : empty, name(key));
}

std::vector<Fields> Fields::objects(std::string_view key) {
  std::vector<Fields> list;
  const Json* value = find(key);
  if (value == nullptr) return list;
  if (!value->is_array()) reject_type(name(key), "a list", *value);
  for (const Json& item : *value) list.emplace_back(item, fmt::format("{}[{}]", name(key), list.size()));
  return list;
}

std::vector<std::string> Fields::unread(size_t most) const {
  std::vector<std::string> keys;
  for (const auto& [key, value] : object_->items()) {
    if (keys.size() < most && !value.is_null() && !asked_.contains(key)) keys.push_back(key);
  }
  return keys;
}

}  // namespace suri
