#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/types.h"
#include "quant/tensor_type.h"

namespace suri::testing {

template <class... T>
std::string raw(const T&... values) {
  return (std::string(reinterpret_cast<const char*>(&values), sizeof values) + ...);
}

// Lays out a GGUF file and checks nothing, so that it can make damaged ones.
class GgufBuilder {
 public:
  enum ValueType : uint32_t { kU32 = 4, kI32 = 5, kF32 = 6, kString = 8, kArray = 9, kU64 = 10 };

  uint32_t version = 3;
  size_t alignment = 32;

  static std::string string(std::string_view text) { return raw(uint64_t{text.size()}).append(text); }

  GgufBuilder& key(std::string_view name, uint32_t type, std::string_view value) {
    keys_.append(string(name)).append(raw(type)).append(value);
    ++key_count_;
    return *this;
  }
  GgufBuilder& integer(std::string_view name, int32_t value) { return key(name, kI32, raw(value)); }
  GgufBuilder& text(std::string_view name, std::string_view value) {
    return key(name, kString, string(value));
  }
  GgufBuilder& array(std::string_view name, uint32_t type, uint64_t count, std::string_view values) {
    return key(name, kArray, raw(type, count).append(values));
  }

  // An entry in the table of tensors, without any data.
  GgufBuilder& entry(std::string_view name, TensorType type, const std::vector<uint64_t>& sizes,
                     uint64_t offset) {
    table_.append(string(name)).append(raw(static_cast<uint32_t>(sizes.size())));
    for (const uint64_t size : sizes) table_ += raw(size);
    table_ += raw(type, offset);
    ++tensor_count_;
    return *this;
  }

  GgufBuilder& tensor(std::string_view name, TensorType type, const std::vector<uint64_t>& sizes,
                      std::string_view data) {
    data_.resize(round_up(data_.size(), alignment));
    entry(name, type, sizes, data_.size());
    data_ += data;
    return *this;
  }

  std::string bytes() const {
    std::string header = "GGUF" + raw(version, tensor_count_, key_count_) + keys_ + table_;
    if (tensor_count_ > 0) header.resize(round_up(header.size(), alignment));
    return header + data_;
  }

 private:
  uint64_t key_count_ = 0;
  uint64_t tensor_count_ = 0;
  std::string keys_;
  std::string table_;
  std::string data_;
};

}  // namespace suri::testing
