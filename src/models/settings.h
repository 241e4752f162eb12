#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "formats/metadata.h"

namespace suri {

inline constexpr int kMaxLayers = 4096;
inline constexpr int kMaxContext = 1 << 28;

// An architecture's GGUF keys, without their prefix. It remembers which ones were asked for.
class Settings {
 public:
  Settings(const Metadata& metadata, std::string_view architecture)
      : metadata_(metadata), architecture_(architecture) {}

  std::string_view architecture() const { return architecture_; }
  std::string full_key(std::string_view key) const;

  template <class T>
  std::optional<T> find(std::string_view key) const {
    return metadata_.find<T>(note(key));
  }

  // A whole number from 1 to kMaxWidth. Given a layer, the key may hold an array with one for each layer.
  int count(std::string_view key, std::optional<int> fallback = {}, std::optional<int> layer = {}) const;

  // The same, but it may be 0, and is 0 if missing.
  int count_or_zero(std::string_view key, std::optional<int> layer = {}) const;

  // Finite and not negative.
  float number(std::string_view key, std::optional<float> fallback = {}) const;

  // Any number, from a key that holds one or one for each layer. This key is given whole, with any prefix.
  std::optional<double> layer_value(const std::string& whole_key, int layer) const;

  bool flag(std::string_view key, bool fallback) const { return find<bool>(key).value_or(fallback); }

  // Null unless the key holds an array of whole numbers or booleans.
  const std::vector<int64_t>* integers(std::string_view key) const;

  // Throws UnsupportedError for a key that changes the arithmetic and that nobody asked for.
  void refuse_unread() const;

  // Throws ArgumentError for a KEY=TYPE:VALUE whose key nobody asked for, which is most likely mistyped.
  void refuse_idle_override(std::string_view assignment) const;

 private:
  std::string note(std::string_view key) const;
  std::optional<int> whole_number(std::string_view key, std::optional<int> layer, int least) const;

  const Metadata& metadata_;
  std::string_view architecture_;
  mutable std::set<std::string, std::less<>> read_;
};

}  // namespace suri
