#include "fuzz/gguf_parts.h"

#include <cstring>
#include <random>
#include <stdexcept>

#include "support/gguf_builder.h"

namespace suri::fuzz {
namespace {

constexpr size_t kMostWeightBytes = 1 << 20;

// Throws std::out_of_range where the header makes no sense.
struct HeaderReader {
  std::string_view rest;

  std::string_view take(uint64_t bytes) {
    const std::string_view taken = rest.substr(0, bytes);
    rest = rest.substr(bytes);
    return taken;
  }
  template <class T>
  T number() {
    T value;
    std::memcpy(&value, take(sizeof value).data(), sizeof value);
    return value;
  }
  std::string text() { return std::string(take(number<uint64_t>())); }

  void skip_scalar(GgufType type) {
    static const std::vector<int> kBytes = {1, 1, 2, 2, 4, 4, 4, 1, 0, -1, 8, 8, 8};
    take(type == GgufType::kString ? number<uint64_t>() : kBytes.at(static_cast<size_t>(type)));
  }
  std::string value(GgufType type) {
    const char* start = rest.data();
    const bool is_array = type == GgufType::kArray;
    const GgufType item = is_array ? number<GgufType>() : type;
    for (uint64_t count = is_array ? number<uint64_t>() : 1; count > 0; --count) skip_scalar(item);
    return {start, rest.data()};
  }
};

uint64_t padded_bytes(const GgufParts::Listing& tensor) {
  const auto type = find_type(tensor.type);
  uint64_t values = 1;
  for (const uint64_t size : tensor.sizes) values *= size;
  if (!type) return 0;
  return (values / type_info(*type).block_size * type_info(*type).block_bytes + 31) / 32 * 32;
}

}  // namespace

std::optional<GgufParts> GgufParts::split(std::string_view header) try {
  HeaderReader reader{header};
  if (!reader.take(8).starts_with("GGUF")) return {};
  const auto tensor_count = reader.number<uint64_t>();
  GgufParts parts;
  for (auto count = reader.number<uint64_t>(); count > 0; --count) {
    GgufKeys::Entry entry{reader.text(), reader.number<GgufType>()};
    entry.bytes = reader.value(entry.type);
    parts.keys.push_back(std::move(entry));
  }
  while (parts.tensors.size() < tensor_count) {
    Listing tensor{reader.text()};
    for (auto rank = reader.number<uint32_t>(); rank > 0; --rank)
      tensor.sizes.push_back(reader.number<uint64_t>());
    tensor.type = reader.number<uint32_t>();
    reader.take(sizeof(uint64_t));
    parts.tensors.push_back(std::move(tensor));
  }
  return parts;
} catch (const std::out_of_range&) {
  return {};
}

std::string GgufParts::join() const {
  testing::GgufBuilder builder;
  for (const GgufKeys::Entry& entry : keys)
    builder.key(entry.key, static_cast<uint32_t>(entry.type), entry.bytes);
  uint64_t offset = 0;
  for (const Listing& tensor : tensors) {
    builder.entry(tensor.name, static_cast<TensorType>(tensor.type), tensor.sizes, offset);
    offset += padded_bytes(tensor);
  }
  return builder.bytes();
}

uint64_t GgufParts::data_bytes() const {
  uint64_t bytes = 0;
  for (const Listing& tensor : tensors) bytes += padded_bytes(tensor);
  return bytes;
}

std::string with_weights(std::string header) {
  static const std::string kWeights = [] {
    // Each pair of bytes is about 1 as F16, and about 0.01 as BF16 or as the upper half of F32.
    std::minstd_rand random(1);
    std::string bytes;
    while (bytes.size() < kMostWeightBytes)
      bytes += testing::raw<uint16_t>(0x3C00 | (random() >> 8 & 0x80FF));
    return bytes;
  }();
  const auto parts = GgufParts::split(header);
  return header.append(kWeights, 0, parts ? parts->data_bytes() : 1024);
}

}  // namespace suri::fuzz
