#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace suri {

// Numbers are held at their widest; an array of booleans is held as integers.
struct MetaValue : std::variant<bool, int64_t, double, std::string, std::vector<int64_t>, std::vector<double>,
                                std::vector<std::string>> {
  using variant::variant;

  // libstdc++ 12 crashes if its own copy of such a variant runs out of memory.
  MetaValue(const MetaValue& other)
      : variant(std::visit([](const auto& held) { return variant(held); }, other)) {}
  MetaValue(MetaValue&&) = default;
  MetaValue& operator=(const MetaValue&) = default;
  MetaValue& operator=(MetaValue&&) = default;
  ~MetaValue() = default;
};

// The keys of a GGUF header, or of a config.json with nested keys joined by dots and nulls left out.
class Metadata {
 public:
  explicit Metadata(std::string source = {}) : source_(std::move(source)) {}

  // The file that messages name.
  const std::string& source() const { return source_; }

  const std::map<std::string, MetaValue, std::less<>>& entries() const { return entries_; }
  bool contains(std::string_view key) const { return entries_.contains(key); }
  const MetaValue* find_value(std::string_view key) const;
  void set(std::string key, MetaValue value);
  void erase(std::string_view key);

  // A key that a config.json sets to null is missing, but may mean something else than one that is left out.
  void note_null(std::string key) { nulls_.push_back(std::move(key)); }
  bool is_null(std::string_view key) const;

  // T is bool, int, int64_t, float, double or std::string. An integer also reads as a float, and a
  // whole float as an integer. Any other mismatch, or a value outside T, throws FormatError.
  template <class T>
  std::optional<T> find(std::string_view key) const;

  // Throws FormatError if the key is missing.
  template <class T>
  T get(std::string_view key) const;

  template <class T>
  T get(std::string_view key, T fallback) const {
    return find<T>(key).value_or(std::move(fallback));
  }

  // T is int64_t, double or std::string. Null if the key is missing; an empty array fits every T.
  template <class T>
  const std::vector<T>* find_array(std::string_view key) const;

  // Applies "KEY=TYPE:VALUE", where TYPE is int, float, bool or str. Throws ArgumentError.
  void apply_override(std::string_view assignment);

 private:
  std::string source_;
  std::map<std::string, MetaValue, std::less<>> entries_;
  std::vector<std::string> nulls_;
};

}  // namespace suri
