#include "text/json_field.h"

#include <unistd.h>

#include <nlohmann/json.hpp>
#include <utility>

#include "base/error.h"

namespace suri {

JsonField JsonField::operator[](std::string_view key) const {
  if (!*this) return {nullptr, this, key, 0};
  if (!is_object()) expected("an object");
  const auto member = value_->find(key);
  return {member == value_->end() ? nullptr : &*member, this, key, 0};
}

JsonField JsonField::operator[](size_t index) const {
  return {index < size() ? &(*value_)[index] : nullptr, this, {}, index};
}

JsonField::operator bool() const { return value_ != nullptr && !value_->is_null(); }
bool JsonField::is_text() const { return *this && value_->is_string(); }
bool JsonField::is_list() const { return *this && value_->is_array(); }
bool JsonField::is_object() const { return *this && value_->is_object(); }

std::string_view JsonField::text() const {
  if (!is_text()) expected("a string");
  return *value_->get_ptr<const std::string*>();
}

bool JsonField::flag(bool fallback) const {
  if (!*this) return fallback;
  if (!value_->is_boolean()) expected("true or false");
  return value_->get<bool>();
}

double JsonField::number() const {
  if (!*this || !value_->is_number()) expected("a number");
  return value_->get<double>();
}

int32_t JsonField::integer(size_t limit) const {
  if (!*this || !value_->is_number_unsigned() || value_->get<uint64_t>() >= limit) {
    expected(fmt::format("a whole number below {}", limit));
  }
  return value_->get<int32_t>();
}

size_t JsonField::size() const {
  if (*this && !is_list()) expected("a list");
  return *this ? value_->size() : 0;
}

void JsonField::for_each_member(const std::function<void(std::string_view, const JsonField&)>& visit) const {
  if (!*this) return;
  if (!is_object()) expected("an object");
  for (const auto& [key, value] : *value_->get_ptr<const Json::object_t*>())
    visit(key, {&value, this, key, 0});
}

std::string JsonField::path() const {
  if (parent_ == nullptr) return "the top level";
  const std::string above = parent_->parent_ == nullptr ? "" : parent_->path();
  if (key_.empty()) return fmt::format("{}[{}]", above, index_);
  const bool is_plain =
      key_.size() < 40 && key_.find_first_not_of("abcdefghijklmnopqrstuvwxyz_") == std::string::npos;
  return fmt::format("{}{}{}", above, above.empty() ? "" : ".", is_plain ? std::string(key_) : quote(key_));
}

void JsonField::refuse() const {
  if (!*this) expected("given");
  throw UnsupportedError("{}: {} is not supported", path(),
                         quote(is_text() ? std::string(text()) : value_->dump()));
}

void JsonField::expected(std::string_view kind) const {
  if (!*this) throw FormatError("{} is missing", path());
  throw FormatError("{} must be {}, not {}", path(), kind,
                    value_->is_number() ? value_->dump() : fmt::format("a JSON {}", value_->type_name()));
}

JsonFile::JsonFile(std::string path, bool required)
    : path_(std::move(path)),
      document_(std::make_shared<Json>(required || access(path_.c_str(), F_OK) == 0 ? read_folder_json(path_)
                                                                                    : Json())),
      root_(*document_) {}

}  // namespace suri
