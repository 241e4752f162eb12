#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "quant/tensor_type.h"

namespace suri {

// In GGUF's order: the first size is the length of a row. (Safetensors lists them the other way round.)
using Shape = std::vector<int64_t>;

// "[64, 512]"
std::string to_string(const Shape& shape);

class RowSource;

// The place of a value. Rows are counted over all further axes.
struct Origin {
  const RowSource* source = nullptr;
  int64_t row = 0;
  int64_t column = 0;

  bool operator==(const Origin&) const = default;
};

// Where a tensor's rows come from: a file, memory, or other tensors. Safe to call from many threads.
class RowSource {
 public:
  virtual ~RowSource() = default;

  // Copies or computes whole rows, from row `first`, until `target` is full. Leaves nothing resident.
  virtual void read(int64_t first, std::span<std::byte> target) const = 0;

  // All rows, if they lie in a mapped file or in memory just as `read` gives them; else empty.
  virtual std::span<const std::byte> mapped() const { return {}; }

  // Drops a part of `mapped()` from this process's memory, if a file backs it. It stays readable.
  virtual void release(std::span<const std::byte> /*part*/) const {}

  // Follows a value back through the views that only move or round it.
  virtual Origin origin(int64_t row, int64_t column) const { return {this, row, column}; }
};

// A cheap handle: no data is read until rows are asked for, and the handle keeps its file open.
struct Tensor {
  std::string name;
  TensorType type = TensorType::kF32;
  Shape shape;
  std::shared_ptr<const RowSource> source;

  int64_t columns() const { return shape.empty() ? 1 : shape[0]; }
  int64_t rows() const;  // over all further axes
  int64_t elements() const { return columns() * rows(); }
  size_t row_bytes() const { return suri::row_bytes(type, columns()); }
  size_t bytes() const { return row_bytes() * rows(); }

  // Throws UnsupportedError, naming the tensor and its type, unless the type can be decoded.
  void require_decodable() const;

  // Decodes whole rows, from row `first`, until `target` is full.
  void read_floats(int64_t first, std::span<float> target) const;
  std::vector<float> to_floats() const;
};

Tensor tensor_from_bytes(std::string name, TensorType type, Shape shape, std::vector<std::byte> bytes);
Tensor tensor_from_floats(std::string name, Shape shape, std::span<const float> values);

}  // namespace suri
