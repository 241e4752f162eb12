#include "formats/gguf_keys.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>
#include <utility>

#include "base/error.h"
#include "formats/gguf_bytes.h"

namespace suri {
namespace {

template <class Stored, class Number>
bool append_if_it_fits(std::string& bytes, Number number) {
  if constexpr (std::is_floating_point_v<Stored>) {
    const auto real = static_cast<double>(number);
    if (std::isfinite(real) && std::abs(real) > std::numeric_limits<Stored>::max()) return false;
  } else if constexpr (std::is_integral_v<Number>) {
    if (!std::in_range<Stored>(number)) return false;
  } else {
    return false;
  }
  append_gguf_number(bytes, static_cast<Stored>(number));
  return true;
}

template <class T>
bool append_as(GgufType type, std::string& bytes, const T& value) {
  if constexpr (std::is_same_v<T, std::string>) {
    append_gguf_string(bytes, value);
    return type == GgufType::kString;
  } else if constexpr (std::is_same_v<T, bool>) {
    return append_as(type, bytes, int64_t{value});
  } else if constexpr (std::is_arithmetic_v<T>) {
    switch (type) {
      case GgufType::kBool:
        return (value == 0 || value == 1) && append_if_it_fits<uint8_t>(bytes, value);
      case GgufType::kU8:
        return append_if_it_fits<uint8_t>(bytes, value);
      case GgufType::kI8:
        return append_if_it_fits<int8_t>(bytes, value);
      case GgufType::kU16:
        return append_if_it_fits<uint16_t>(bytes, value);
      case GgufType::kI16:
        return append_if_it_fits<int16_t>(bytes, value);
      case GgufType::kU32:
        return append_if_it_fits<uint32_t>(bytes, value);
      case GgufType::kI32:
        return append_if_it_fits<int32_t>(bytes, value);
      case GgufType::kU64:
        return append_if_it_fits<uint64_t>(bytes, value);
      case GgufType::kI64:
        return append_if_it_fits<int64_t>(bytes, value);
      case GgufType::kF32:
        return append_if_it_fits<float>(bytes, value);
      case GgufType::kF64:
        return append_if_it_fits<double>(bytes, value);
      default:
        return false;
    }
  } else {
    append_gguf_number(bytes, type);
    append_gguf_number<uint64_t>(bytes, value.size());
    return std::ranges::all_of(value, [&](const auto& item) { return append_as(type, bytes, item); });
  }
}

// From the usual one to those that hold more.
std::vector<GgufType> types_to_try(const MetaValue& value) {
  using enum GgufType;
  if (std::holds_alternative<bool>(value)) return {kBool};
  if (std::holds_alternative<int64_t>(value)) return {kU32, kI32, kU64, kI64};
  if (std::holds_alternative<std::vector<int64_t>>(value)) return {kI32, kU32, kI64};
  if (std::holds_alternative<double>(value) || std::holds_alternative<std::vector<double>>(value))
    return {kF32, kF64};
  return {kString};
}

GgufKeys::Entry entry_in_first_type(std::string_view key, const MetaValue& value,
                                    std::span<const GgufType> types) {
  const bool is_array = std::holds_alternative<std::vector<int64_t>>(value) ||
                        std::holds_alternative<std::vector<double>>(value) ||
                        std::holds_alternative<std::vector<std::string>>(value);
  for (const GgufType type : types) {
    std::string bytes;
    if (std::visit([&](const auto& held) { return append_as(type, bytes, held); }, value))
      return {std::string(key), is_array ? GgufType::kArray : type, std::move(bytes)};
  }
  throw ArgumentError("key {}: its value does not fit the type that GGUF stores it in", quote(key));
}

}  // namespace

const GgufKeys::Entry* GgufKeys::find(std::string_view key) const {
  const auto found = std::ranges::find(entries_, key, &Entry::key);
  return found == entries_.end() ? nullptr : &*found;
}

void GgufKeys::set(std::string_view key, const MetaValue& value) {
  set(entry_in_first_type(key, value, types_to_try(value)));
}

void GgufKeys::set(std::string_view key, const MetaValue& value, GgufType type) {
  set(entry_in_first_type(key, value, {&type, 1}));
}

void GgufKeys::set(Entry entry) {
  const auto found = std::ranges::find(entries_, entry.key, &Entry::key);
  (found == entries_.end() ? entries_.emplace_back() : *found) = std::move(entry);
}

void GgufKeys::erase(std::string_view key) {
  std::erase_if(entries_, [&](const Entry& entry) { return entry.key == key; });
}

void GgufKeys::erase_starting(std::string_view prefix) {
  std::erase_if(entries_, [&](const Entry& entry) { return entry.key.starts_with(prefix); });
}

}  // namespace suri
