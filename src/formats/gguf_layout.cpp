#include "formats/gguf_layout.h"

#include <bit>
#include <cstring>
#include <limits>
#include <set>

#include "base/error.h"
#include "base/naming_errors.h"
#include "base/types.h"
#include "formats/gguf_bytes.h"

namespace suri {
namespace {

constexpr std::string_view kAlignmentKey = "general.alignment";
constexpr uint32_t kMaxAlignment = 2 << 20;  // a huge page

uint64_t alignment_of(const GgufKeys& keys) {
  const GgufKeys::Entry* entry = keys.find(kAlignmentKey);
  if (entry == nullptr) return 32;
  uint32_t alignment = 0;
  if (entry->type == GgufType::kU32) std::memcpy(&alignment, entry->bytes.data(), sizeof alignment);
  if (!std::has_single_bit(alignment))
    throw ArgumentError("key '{}' must be a power of two, stored in 32 unsigned bits", kAlignmentKey);
  if (alignment > kMaxAlignment)
    throw LimitError("key '{}' is {}, over the limit of {}", kAlignmentKey, alignment, kMaxAlignment);
  return alignment;
}

void check_storable(std::span<const Tensor> tensors) {
  std::set<std::string_view> names;
  for (const Tensor& tensor : tensors) {
    if (!names.insert(tensor.name).second) throw ArgumentError("tensor {} appears twice", quote(tensor.name));
    if (!find_type(static_cast<uint32_t>(tensor.type))) {
      throw UnsupportedError("tensor {} has type {}, which GGUF cannot hold", quote(tensor.name),
                             type_info(tensor.type).name);
    }
  }
}

void append_tensor_entry(std::string& header, const Tensor& tensor, uint64_t offset) {
  append_gguf_string(header, tensor.name);
  append_gguf_number<uint32_t>(header, tensor.shape.size());
  for (const int64_t size : tensor.shape) append_gguf_number(header, size);
  append_gguf_number(header, tensor.type);
  append_gguf_number(header, offset);
}

std::string unpadded_header(const GgufKeys& keys, std::span<const Tensor> tensors) {
  std::string header = "GGUF";
  append_gguf_number<uint32_t>(header, 3);
  append_gguf_number<uint64_t>(header, tensors.size());
  append_gguf_number<uint64_t>(header, keys.entries().size());
  for (const GgufKeys::Entry& entry : keys.entries()) {
    append_gguf_string(header, entry.key);
    append_gguf_number(header, entry.type);
    header += entry.bytes;
  }
  const uint64_t alignment = alignment_of(keys);
  uint64_t offset = 0;
  for (const Tensor& tensor : tensors) {
    append_tensor_entry(header, tensor, offset);
    offset += round_up(tensor.bytes(), alignment);
  }
  return header;
}

GgufShard lay_out_file(std::string path, const GgufKeys& keys, std::span<const Tensor> tensors) {
  GgufShard shard{std::move(path), unpadded_header(keys, tensors), tensors, alignment_of(keys)};
  shard.bytes = round_up(shard.header.size(), shard.alignment);
  for (const Tensor& tensor : tensors) shard.bytes += round_up(tensor.bytes(), shard.alignment);
  return shard;
}

// A reader takes each file's alignment from that file.
GgufKeys keys_of_later_shards(const GgufKeys& model) {
  const GgufKeys::Entry* alignment = model.find(kAlignmentKey);
  return alignment == nullptr ? GgufKeys() : GgufKeys({*alignment});
}

GgufKeys keys_of_shard(GgufKeys keys, size_t index, size_t count, size_t tensors) {
  keys.set("split.no", static_cast<int64_t>(index), GgufType::kU16);
  keys.set("split.count", static_cast<int64_t>(count), GgufType::kU16);
  keys.set("split.tensors.count", static_cast<int64_t>(tensors), GgufType::kI32);
  return keys;
}

std::vector<std::span<const Tensor>> share_out_tensors(const GgufKeys& keys, std::span<const Tensor> tensors,
                                                       const ShardLimits& limits) {
  const uint64_t alignment = alignment_of(keys);
  const GgufKeys later = keys_of_later_shards(keys);
  std::vector<std::span<const Tensor>> shares;
  if (limits.keys_apart) shares.emplace_back();
  while (!tensors.empty() || shares.empty()) {
    std::string header = unpadded_header(keys_of_shard(shares.empty() ? keys : later, 0, 0, 0), {});
    size_t count = 0;
    for (uint64_t data = 0; count < tensors.size(); ++count) {
      if (limits.most_tensors > 0 && std::cmp_equal(count, limits.most_tensors)) break;
      append_tensor_entry(header, tensors[count], 0);
      data += round_up(tensors[count].bytes(), alignment);
      const bool overflows =
          limits.most_bytes > 0 && round_up(header.size(), alignment) + data > limits.most_bytes;
      if (overflows && (count > 0 || shares.empty())) break;
    }
    shares.push_back(tensors.first(count));
    tensors = tensors.subspan(count);
  }
  return shares;
}

std::vector<GgufShard> lay_out_shards(const std::string& path, const GgufKeys& keys,
                                      std::span<const Tensor> tensors, const ShardLimits& limits) {
  check_storable(tensors);
  GgufKeys model = keys;
  model.erase_starting("split.");
  if (!limits.any()) return {lay_out_file(path, model, tensors)};

  const std::vector<std::span<const Tensor>> shares = share_out_tensors(model, tensors, limits);
  if (constexpr size_t kMost = std::numeric_limits<uint16_t>::max(); shares.size() > kMost)
    throw LimitError("{} shards are over the format's limit of {}", shares.size(), kMost);
  const std::string stem = path.ends_with(".gguf") ? path.substr(0, path.rfind('.')) : path;
  const GgufKeys later = keys_of_later_shards(model);
  std::vector<GgufShard> shards;
  for (size_t index = 0; index < shares.size(); ++index) {
    shards.push_back(lay_out_file(
        stem + shard_suffix(index + 1, std::ssize(shares)),
        keys_of_shard(index == 0 ? model : later, index, shares.size(), tensors.size()), shares[index]));
  }
  return shards;
}

}  // namespace

std::vector<GgufShard> lay_out_gguf(const std::string& path, const GgufKeys& keys,
                                    std::span<const Tensor> tensors, const ShardLimits& limits) {
  return naming_errors(path, [&] { return lay_out_shards(path, keys, tensors, limits); });
}

std::string shard_suffix(int64_t number, int64_t count) {
  return fmt::format("-{:05}-of-{:05}.gguf", number, count);
}

}  // namespace suri
