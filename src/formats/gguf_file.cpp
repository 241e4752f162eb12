#include "formats/gguf_file.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <set>
#include <utility>

#include "base/error.h"
#include "base/types.h"
#include "formats/file_limits.h"
#include "formats/file_tensors.h"
#include "formats/gguf_keys.h"
#include "formats/wrong_file.h"

namespace suri {
namespace {

// Reads a header from front to back, believing no count before it has seen that the bytes are there.
class GgufParser {
 public:
  explicit GgufParser(const MappedFile& file) : file_(file), bytes_(text_of(file)) {}

  size_t position() const { return position_; }

  // Returns the version.
  uint32_t read_preamble() {
    constexpr std::string_view kMagic = "GGUF";
    if (bytes_.empty() || !kMagic.starts_with(bytes_.substr(0, 4))) throw_wrong_file(file_, "GGUF");
    require(24);
    take(kMagic.size());
    const auto version = number<uint32_t>();
    if (version != 0 && (version & 0xFFFFFF) == 0) {
      throw UnsupportedError("{}: a big-endian GGUF file is not supported; get a little-endian one",
                             file_.path());
    }
    if (version != 2 && version != 3) {
      throw UnsupportedError("{}: GGUF version {} is {}; versions 2 and 3 are supported", file_.path(),
                             version, version < 2 ? "too old" : "too new");
    }
    tensor_count_ = count("tensors", kMaxGgufTensors);
    key_count_ = count("keys", kMaxGgufKeys);
    return version;
  }

  // Adds each key to `stored` too, if that is given.
  Metadata read_metadata(std::vector<GgufKeys::Entry>* stored = nullptr) {
    Metadata metadata(file_.path());
    std::set<std::string_view> seen;
    for (uint64_t i = 0; i < key_count_; ++i) {
      const std::string_view key = begin_item("key");
      if (!seen.insert(key).second) fail("it appears twice");
      const auto type = number<GgufType>();
      const size_t start = position_;
      if (auto value = type == GgufType::kArray ? array(1) : scalar(type)) {
        metadata.set(std::string(key), std::move(*value));
      }
      if (stored)
        stored->push_back({std::string(key), type, std::string(bytes_.substr(start, position_ - start))});
    }
    return metadata;
  }

  std::vector<TensorEntry> read_tensors(uint64_t alignment) {
    std::vector<TensorEntry> entries;
    for (uint64_t i = 0; i < tensor_count_; ++i) {
      const std::string_view name = begin_item("tensor");
      std::vector<uint64_t> sizes(count<uint32_t>("axes", kMaxTensorAxes));
      for (uint64_t& size : sizes) size = number<uint64_t>();
      const auto id = number<uint32_t>();
      const std::optional<TensorType> type = find_type(id);
      if (!type) fail<UnsupportedError>(fmt::format("unknown tensor type id {}", id));
      const auto offset = number<uint64_t>();
      if (offset % alignment != 0) {
        fail(fmt::format("offset {} is not a multiple of the alignment of {}", offset, alignment));
      }
      entries.push_back({declare_tensor(file_.path(), std::string(name), *type, sizes), offset});
    }
    return entries;
  }

 private:
  std::string place() const {
    return item_kind_.empty() ? "the header" : fmt::format("{} {}", item_kind_, quote(item_name_));
  }

  template <class Failure = FormatError>
  [[noreturn]] void fail(const std::string& cause) const {
    throw Failure("{}: {}: {}", file_.path(), place(), cause);
  }

  // Reads the name of a key or a tensor, which the messages give from here on.
  std::string_view begin_item(std::string_view kind) {
    item_kind_ = {};
    item_name_ = string();
    item_kind_ = kind;
    return item_name_;
  }

  void require(uint64_t size) const {
    if (size > kMaxGgufHeaderBytes - position_) {
      fail<LimitError>(fmt::format("{} bytes at byte {} overflow the limit of {} MiB for a header", size,
                                   position_, kMaxGgufHeaderBytes >> 20));
    }
    if (size > bytes_.size() - position_)
      throw_truncated(file_, place() + " needs at least", position_ + size);
  }

  std::string_view take(uint64_t size) {
    require(size);
    position_ += size;
    return {bytes_.data() + position_ - size, size};
  }

  template <class T>
  T number() {
    T value;
    std::memcpy(&value, take(sizeof value).data(), sizeof value);
    return value;
  }

  template <class T = uint64_t>
  uint64_t count(std::string_view things, uint64_t limit) {
    const uint64_t claimed = number<T>();
    if (claimed > limit)
      fail<LimitError>(fmt::format("it claims {} {}, over the limit of {}", claimed, things, limit));
    return claimed;
  }

  std::string_view string() { return take(number<uint64_t>()); }

  // Calls `action` with a zero of the C++ type that a number of `type` is stored as.
  template <class Action>
  MetaValue with_number_type(GgufType type, Action action) {
    switch (type) {
      case GgufType::kBool:
      case GgufType::kU8:
        return action(uint8_t{});
      case GgufType::kI8:
        return action(int8_t{});
      case GgufType::kU16:
        return action(uint16_t{});
      case GgufType::kI16:
        return action(int16_t{});
      case GgufType::kU32:
        return action(uint32_t{});
      case GgufType::kI32:
        return action(int32_t{});
      case GgufType::kU64:
        return action(uint64_t{});
      case GgufType::kI64:
        return action(int64_t{});
      case GgufType::kF32:
        return action(float{});
      case GgufType::kF64:
        return action(double{});
      default:
        fail(fmt::format("unknown value type id {}", static_cast<uint32_t>(type)));
    }
  }

  template <class T>
  static bool fits_integer(T value) {
    if constexpr (std::is_integral_v<T>) return std::in_range<int64_t>(value);
    return false;
  }

  std::optional<MetaValue> scalar(GgufType type) {
    if (type == GgufType::kString) return std::string(string());
    if (type == GgufType::kBool) return number<uint8_t>() != 0;
    return with_number_type(type, [&]<class T>(T) -> MetaValue {
      const T value = number<T>();
      if (fits_integer(value)) return static_cast<int64_t>(value);
      return static_cast<double>(value);
    });
  }

  // Gives nothing for an array of arrays, but moves past it.
  std::optional<MetaValue> array(int depth) {
    if (depth > kMaxGgufArrayDepth) {
      fail<LimitError>(fmt::format("arrays are nested deeper than the limit of {}", kMaxGgufArrayDepth));
    }
    const auto type = number<GgufType>();
    const uint64_t size = count("values", kMaxGgufArrayValues);
    if ((array_values_ += size) > kMaxGgufArrayValues) {
      fail<LimitError>(
          fmt::format("the arrays hold over the limit of {} values in all", kMaxGgufArrayValues));
    }
    if (type == GgufType::kArray) {
      for (uint64_t i = 0; i < size; ++i) array(depth + 1);
      return std::nullopt;
    }
    if (type == GgufType::kString) {
      require(size * sizeof(uint64_t));
      std::vector<std::string> strings;
      strings.reserve(size);
      for (uint64_t i = 0; i < size; ++i) strings.emplace_back(string());
      return strings;
    }
    return with_number_type(type, [&]<class T>(T) -> MetaValue {
      const std::string_view stored = take(size * sizeof(T));
      std::vector<T> values(size);
      std::ranges::copy(stored, reinterpret_cast<char*>(values.data()));
      if (std::is_integral_v<T> && std::ranges::all_of(values, fits_integer<T>)) {
        return std::vector<int64_t>(values.begin(), values.end());
      }
      return std::vector<double>(values.begin(), values.end());
    });
  }

  const MappedFile& file_;
  std::string_view bytes_;
  size_t position_ = 0;
  uint64_t tensor_count_ = 0;
  uint64_t key_count_ = 0;
  uint64_t array_values_ = 0;
  std::string_view item_kind_;  // "key" or "tensor"; empty between them
  std::string_view item_name_;
};

}  // namespace

GgufKeys read_gguf_keys(const std::string& path) {
  const MappedFile file(path);
  GgufParser parser(file);
  parser.read_preamble();
  std::vector<GgufKeys::Entry> entries;
  parser.read_metadata(&entries);
  return GgufKeys(std::move(entries));
}

GgufFile read_gguf_file(const std::string& path) {
  const auto file = std::make_shared<const MappedFile>(path);
  GgufParser parser(*file);
  const uint32_t version = parser.read_preamble();
  Metadata metadata = parser.read_metadata();
  const int alignment = metadata.get("general.alignment", 32);
  if (alignment <= 0 || !std::has_single_bit(static_cast<unsigned>(alignment))) {
    throw FormatError("{}: key 'general.alignment' must be a power of two, but is {}", path, alignment);
  }
  std::vector<TensorEntry> entries = parser.read_tensors(alignment);
  file->release(file->bytes().first(parser.position()));
  const size_t start = round_up(parser.position(), alignment);
  return {std::move(metadata), bind_tensors(file, start, std::move(entries)), version, alignment, start};
}

}  // namespace suri
