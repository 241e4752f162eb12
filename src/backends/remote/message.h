#pragma once

#include <cstring>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/error.h"

// Values as they lie in memory, which is enough between ranks of one version.
namespace suri {

using Message = std::vector<std::byte>;

class MessageWriter {
 public:
  template <class... Values>
  MessageWriter& operator()(const Values&... values) {
    (put(values), ...);
    return *this;
  }

  Message take() { return std::move(bytes_); }

 private:
  template <class T>
  void put(const T& value) {
    if constexpr (requires { value.has_value(); }) {
      put(value.has_value());
      if (value) put(*value);
    } else if constexpr (requires { value.size(); }) {
      put(static_cast<uint64_t>(value.size()));
      if constexpr (std::is_arithmetic_v<typename T::value_type> || std::is_enum_v<typename T::value_type>) {
        append(value.data(), sizeof(*value.data()) * value.size());
      } else {
        for (const auto& item : value) put(item);
      }
    } else {
      static_assert(std::is_trivially_copyable_v<T> && !std::is_pointer_v<T>);
      append(&value, sizeof value);
    }
  }

  void append(const void* data, size_t size) {
    const auto* first = static_cast<const std::byte*>(data);
    bytes_.insert(bytes_.end(), first, first + size);
  }

  Message bytes_;
};

template <class... Values>
Message message_of(const Values&... values) {
  return MessageWriter()(values...).take();
}

// Reads the same values in the same order. A span is read as a vector.
class MessageReader {
 public:
  explicit MessageReader(Message message) : bytes_(std::move(message)) {}

  template <class... Values>
  void operator()(Values&... values) {
    (get(values), ...);
  }

  template <class T>
  T next() {
    T value{};
    get(value);
    return value;
  }

 private:
  template <class T>
  void get(T& value) {
    if constexpr (requires { value.has_value(); }) {
      value = next<bool>() ? T(next<typename T::value_type>()) : T();
    } else if constexpr (requires { value.size(); }) {
      const auto count = next<uint64_t>();
      require(count);
      if constexpr (requires { value.resize(0); }) value.resize(count);
      if (value.size() != count)
        throw FormatError("another rank sent {} values in place of {}", count, value.size());
      if constexpr (std::is_arithmetic_v<typename T::value_type> || std::is_enum_v<typename T::value_type>) {
        copy_to(value.data(), sizeof(*value.data()) * value.size());
      } else {
        for (auto& item : value) get(item);
      }
    } else {
      copy_to(&value, sizeof value);
    }
  }

  void require(size_t size) const {
    if (size > bytes_.size() - done_) throw FormatError("a message from another rank ends too soon");
  }

  void copy_to(void* target, size_t size) {
    require(size);
    if (size > 0) std::memcpy(target, &bytes_[done_], size);
    done_ += size;
  }

  Message bytes_;
  size_t done_ = 0;
};

}  // namespace suri
