#pragma once

#include <functional>
#include <vector>

#include "formats/tensor.h"

// Tensors derived from others. Each is computed as its rows are read, and keeps its input's name.
namespace suri {

// Zeros that take no memory, to see where views would put a tensor's values.
Tensor placeholder(std::string name, Shape shape);

// `count` rows from `first`, as a matrix. Stays mapped.
Tensor slice_rows(const Tensor& tensor, int64_t first, int64_t count);

// A matrix of `count` rows, whose row i is the input's row `source_row(i)`.
Tensor select_rows(const Tensor& tensor, int64_t count, std::function<int64_t(int64_t)> source_row);

// The same values in another shape. Only a type without blocks can change its row length.
Tensor reshape(const Tensor& tensor, Shape shape);

// Swaps the first two axes of a tensor whose type has no blocks.
Tensor transpose(const Tensor& tensor);

// Tensors of one type and shape, along a new last axis. Throws FormatError if they differ.
Tensor stack(const std::vector<Tensor>& parts);

// Every value passed through `function`, as F32.
Tensor map_values(const Tensor& tensor, std::function<float(float)> function);

// The values encoded as `type`, whose block must divide the row.
Tensor convert(const Tensor& tensor, TensorType type);

}  // namespace suri
