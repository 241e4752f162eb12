#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "formats/metadata.h"

namespace suri {

enum class GgufType : uint32_t {
  kU8,
  kI8,
  kU16,
  kI16,
  kU32,
  kI32,
  kF32,
  kBool,
  kString,
  kArray,
  kU64,
  kI64,
  kF64
};

// A header's keys in order, as they are stored. `Metadata` widens types, and llama.cpp is strict about them.
class GgufKeys {
 public:
  struct Entry {
    std::string key;
    GgufType type;
    std::string bytes;  // all that follows the type in a file

    bool operator==(const Entry&) const = default;
  };

  GgufKeys() = default;
  explicit GgufKeys(std::vector<Entry> entries) : entries_(std::move(entries)) {}

  const std::vector<Entry>& entries() const { return entries_; }
  const Entry* find(std::string_view key) const;

  // A key that is already there keeps its place. An integer is stored as u32, an array of them as i32, and
  // either in the next type that holds it; a double is stored as f32.
  void set(std::string_view key, const MetaValue& value);

  // Stores a number, or each number of an array, as `type`. Throws ArgumentError if it does not fit.
  void set(std::string_view key, const MetaValue& value, GgufType type);

  void set(Entry entry);
  void erase(std::string_view key);
  void erase_starting(std::string_view prefix);

 private:
  std::vector<Entry> entries_;
};

// Of one file. A split model has its keys in the first shard.
GgufKeys read_gguf_keys(const std::string& path);

}  // namespace suri
