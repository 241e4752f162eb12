#include "formats/tensor.h"

#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "formats/checked_rows.h"

namespace suri {
namespace {

class MemoryRows final : public CheckedRows {
 public:
  MemoryRows(const Tensor& tensor, std::vector<std::byte> bytes)
      : CheckedRows(tensor), bytes_(std::move(bytes)) {}

  std::span<const std::byte> mapped() const override { return bytes_; }

 private:
  void read_rows(int64_t first, int64_t /*count*/, std::span<std::byte> target) const override {
    std::memcpy(target.data(), &bytes_[bytes_of(first)], target.size());
  }

  std::vector<std::byte> bytes_;
};

}  // namespace

std::string to_string(const Shape& shape) {
  std::string text = "[";
  for (const int64_t size : shape) {
    if (text.size() > 1) text += ", ";
    text += std::to_string(size);
  }
  return text + "]";
}

int64_t Tensor::rows() const {
  int64_t product = 1;
  for (size_t axis = 1; axis < shape.size(); ++axis) product *= shape[axis];
  return product;
}

void Tensor::require_decodable() const {
  const TypeInfo& info = type_info(type);
  if (!info.can_decode)
    throw UnsupportedError("tensor {} has type {}, which is not supported", quote(name), info.name);
}

void Tensor::read_floats(int64_t first, std::span<float> target) const {
  require_decodable();
  if (target.empty()) return;
  const auto width = static_cast<size_t>(columns());
  if (width == 0 || target.size() % width != 0) {
    throw ArgumentError("tensor {}: {} values are not whole rows of {}", quote(name), target.size(), width);
  }
  if (type == TensorType::kF32) return source->read(first, std::as_writable_bytes(target));

  constexpr size_t kBufferBytes = 1 << 16;  // stays in the cache between reading and decoding
  const size_t stride = row_bytes();
  const size_t step = std::clamp<size_t>(kBufferBytes / stride, 1, target.size() / width);
  std::vector<std::byte> buffer(step * stride);
  while (!target.empty()) {
    const size_t count = std::min(step, target.size() / width);
    source->read(first, std::span(buffer).first(count * stride));
    decode(type, buffer.data(), target.first(count * width));
    target = target.subspan(count * width);
    first += static_cast<int64_t>(count);
  }
}

std::vector<float> Tensor::to_floats() const {
  require_decodable();
  std::vector<float> values(elements());
  read_floats(0, values);
  return values;
}

Tensor tensor_from_bytes(std::string name, TensorType type, Shape shape, std::vector<std::byte> bytes) {
  Tensor tensor{.name = std::move(name), .type = type, .shape = std::move(shape)};
  if (tensor.columns() % type_info(type).block_size != 0 || tensor.bytes() != bytes.size()) {
    throw ArgumentError("tensor {}: {} bytes do not make shape {} of type {}", quote(tensor.name),
                        bytes.size(), to_string(tensor.shape), type_info(type).name);
  }
  return with_source<MemoryRows>(std::move(tensor), std::move(bytes));
}

Tensor tensor_from_floats(std::string name, Shape shape, std::span<const float> values) {
  const auto bytes = std::as_bytes(values);
  return tensor_from_bytes(std::move(name), TensorType::kF32, std::move(shape), {bytes.begin(), bytes.end()});
}

}  // namespace suri
