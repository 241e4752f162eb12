#pragma once

#include <optional>
#include <set>
#include <vector>

#include "base/error.h"
#include "base/json.h"

namespace suri {

// A value of a request is wrong. `field` is empty if none is to blame alone.
class FieldError : public ArgumentError {
 public:
  FieldError(std::string blamed, std::string_view message)
      : ArgumentError("{}", message), field(std::move(blamed)) {}

  std::string field;
};

// These throw a FieldError.
[[noreturn]] void reject(const std::string& field, std::string_view cause);
[[noreturn]] void reject_type(const std::string& field, std::string_view expected, const Json& given);

// T is bool, int, int64_t, float, std::string, or a std::vector of int or of std::string.
template <class T>
T convert(const Json& value, const std::string& field);

// An object of a request, read with errors that name the field. Null counts as absent.
class Fields {
 public:
  // The JSON and the keys must outlive it. `path` is empty for the body.
  explicit Fields(const Json& object, std::string path = {});

  const Json& json() const { return *object_; }
  std::string name(std::string_view key) const;
  const Json* find(std::string_view key);
  const Json& require(std::string_view key);

  template <class T>
  std::optional<T> optional(std::string_view key) {
    const Json* value = find(key);
    return value == nullptr ? std::nullopt : std::optional(convert<T>(*value, name(key)));
  }
  template <class T>
  T get(std::string_view key) {
    return convert<T>(require(key), name(key));
  }
  template <class T>
  T get(std::string_view key, T fallback) {
    return optional<T>(key).value_or(std::move(fallback));
  }

  // From the first of these spellings that is there.
  template <class T>
  void read(std::initializer_list<std::string_view> keys, T& target) {
    for (auto key = std::rbegin(keys); key != std::rend(keys); ++key) target = get(*key, target);
  }

  std::optional<int> within(std::string_view key, int least, int most);

  // Refuses a longer list, before any work goes into its items.
  void limit_items(std::string_view key, size_t most);

  // Each is empty if the field is absent.
  Fields object(std::string_view key);
  std::vector<Fields> objects(std::string_view key);

  // The keys that nobody has asked for.
  std::vector<std::string> unread(size_t most) const;

 private:
  const Json* object_;
  std::string path_;
  std::set<std::string_view> asked_;
};

}  // namespace suri
