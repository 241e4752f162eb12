#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "base/json.h"

namespace suri {

// A place in a JSON document. A value of the wrong type is a FormatError that gives the path to it.
// A field refers to its parent, so it must not outlive it.
class JsonField {
 public:
  explicit JsonField(const Json& root) : value_(&root) {}

  // A missing member and null are both absent, and so are their members.
  JsonField operator[](std::string_view key) const;
  JsonField operator[](size_t index) const;
  explicit operator bool() const;

  bool is_text() const;
  bool is_list() const;
  bool is_object() const;

  std::string_view text() const;
  std::string_view text(std::string_view fallback) const { return *this ? text() : fallback; }
  bool flag(bool fallback) const;
  double number() const;
  int32_t integer(size_t limit) const;  // from 0 to below `limit`
  size_t size() const;                  // of a list; 0 if absent

  // Visits nothing if absent.
  void for_each_member(const std::function<void(std::string_view key, const JsonField&)>& visit) const;

  std::string path() const;

  // Throws UnsupportedError with the path and the value.
  [[noreturn]] void refuse() const;

 private:
  JsonField(const Json* value, const JsonField* parent, std::string_view key, size_t index)
      : value_(value), parent_(parent), key_(key), index_(index) {}

  [[noreturn]] void expected(std::string_view kind) const;

  const Json* value_;
  const JsonField* parent_ = nullptr;
  std::string_view key_;  // empty in a list
  size_t index_ = 0;
};

// Owns a parsed file. A file that does not exist is absent, unless it is required.
class JsonFile {
 public:
  JsonFile(std::string path, bool required);

  const std::string& path() const { return path_; }
  const JsonField& root() const { return root_; }

 private:
  std::string path_;
  std::shared_ptr<const Json> document_;
  JsonField root_;
};

}  // namespace suri
