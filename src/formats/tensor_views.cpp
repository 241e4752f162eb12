#include "formats/tensor_views.h"

#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "base/types.h"
#include "formats/checked_rows.h"

namespace suri {
namespace {

// A run of the input's bytes, cut into rows of any length.
class WindowRows final : public CheckedRows {
 public:
  WindowRows(const Tensor& view, Tensor input, size_t offset)
      : CheckedRows(view), input_(std::move(input)), offset_(offset), columns_(view.columns()) {}

  std::span<const std::byte> mapped() const override {
    const auto all = input_.source->mapped();
    return all.empty() ? all : all.subspan(offset_, total_bytes());
  }
  void release(std::span<const std::byte> part) const override { input_.source->release(part); }

  Origin origin(int64_t row, int64_t column) const override {
    const int64_t index = row * columns_ + column;
    const auto first_row = static_cast<int64_t>(offset_ / input_.row_bytes());
    return input_.source->origin(first_row + index / input_.columns(), index % input_.columns());
  }

 private:
  void read_rows(int64_t first, int64_t /*count*/, std::span<std::byte> target) const override {
    const size_t stride = input_.row_bytes();
    const size_t begin = offset_ + bytes_of(first);
    const auto input_row = static_cast<int64_t>(begin / stride);
    const size_t into_row = begin % stride;
    if (into_row == 0 && target.size() % stride == 0) {
      input_.source->read(input_row, target);
    } else if (const auto all = input_.source->mapped(); !all.empty()) {
      std::memcpy(target.data(), &all[begin], target.size());
      release(all.subspan(begin, target.size()));
    } else {
      std::vector<std::byte> covering(round_up(into_row + target.size(), stride));
      input_.source->read(input_row, covering);
      std::memcpy(target.data(), &covering[into_row], target.size());
    }
  }

  Tensor input_;
  size_t offset_;
  int64_t columns_;
};

class SelectedRows final : public CheckedRows {
 public:
  SelectedRows(const Tensor& view, Tensor input, std::function<int64_t(int64_t)> source_row)
      : CheckedRows(view), input_(std::move(input)), source_row_(std::move(source_row)) {}

  Origin origin(int64_t row, int64_t column) const override {
    return input_.source->origin(source_row_(row), column);
  }

 private:
  void read_rows(int64_t first, int64_t count, std::span<std::byte> target) const override {
    std::vector<int64_t> wanted(count);
    for (int64_t i = 0; i < count; ++i) wanted[i] = source_row_(first + i);
    const auto [lowest, highest] = std::ranges::minmax(wanted);
    if (lowest < 0 || highest >= input_.rows()) {
      throw FormatError("tensor {} of shape {} has no row {}", quote(input_.name), to_string(input_.shape),
                        lowest < 0 ? lowest : highest);
    }
    int64_t runs = 1;
    for (int64_t i = 1; i < count; ++i) runs += wanted[i] != wanted[i - 1] + 1;

    // Rows shuffled among neighbours, as within an attention head, are cheaper in one read than in many.
    const int64_t spread = highest - lowest + 1;
    if (runs > 2 && spread <= 2 * count) {
      std::vector<std::byte> covering(bytes_of(spread));
      input_.source->read(lowest, covering);
      for (int64_t i = 0; i < count; ++i) {
        std::memcpy(&target[bytes_of(i)], &covering[bytes_of(wanted[i] - lowest)], bytes_of(1));
      }
      return;
    }
    for (int64_t begin = 0, end = 1; begin < count; begin = end++) {
      while (end < count && wanted[end] == wanted[end - 1] + 1) ++end;
      input_.source->read(wanted[begin], target.subspan(bytes_of(begin), bytes_of(end - begin)));
    }
  }

  Tensor input_;
  std::function<int64_t(int64_t)> source_row_;
};

class StackedRows final : public CheckedRows {
 public:
  StackedRows(const Tensor& view, std::vector<Tensor> parts) : CheckedRows(view), parts_(std::move(parts)) {}

  Origin origin(int64_t row, int64_t column) const override {
    const int64_t part_rows = parts_[0].rows();
    return parts_[row / part_rows].source->origin(row % part_rows, column);
  }

 private:
  void read_rows(int64_t first, int64_t count, std::span<std::byte> target) const override {
    const int64_t part_rows = parts_[0].rows();
    for (int64_t done = 0; done < count;) {
      const int64_t row = (first + done) % part_rows;
      const int64_t taken = std::min(count - done, part_rows - row);
      parts_[(first + done) / part_rows].source->read(row, target.subspan(bytes_of(done), bytes_of(taken)));
      done += taken;
    }
  }

  std::vector<Tensor> parts_;
};

// The input decoded, passed through a function if there is one, and encoded as the view's type.
class RecodedRows final : public CheckedRows {
 public:
  RecodedRows(const Tensor& view, Tensor input, std::function<float(float)> function)
      : CheckedRows(view), type_(view.type), input_(std::move(input)), function_(std::move(function)) {
    input_.require_decodable();
  }

  Origin origin(int64_t row, int64_t column) const override {
    return function_ ? CheckedRows::origin(row, column) : input_.source->origin(row, column);
  }

 private:
  void read_rows(int64_t first, int64_t count, std::span<std::byte> target) const override {
    constexpr int64_t kBufferValues = 1 << 14;  // stays in the cache between decoding and encoding
    const int64_t columns = input_.columns();
    const int64_t step = std::clamp<int64_t>(kBufferValues / columns, 1, count);
    std::vector<float> buffer(step * columns);
    for (int64_t done = 0; done < count; done += step) {
      const auto values = std::span(buffer).first(std::min(step, count - done) * columns);
      input_.read_floats(first + done, values);
      if (function_) std::ranges::transform(values, values.begin(), std::cref(function_));
      encode(type_, values, &target[bytes_of(done)]);
    }
  }

  TensorType type_;
  Tensor input_;
  std::function<float(float)> function_;
};

class ZeroRows final : public CheckedRows {
 public:
  using CheckedRows::CheckedRows;

 private:
  void read_rows(int64_t /*first*/, int64_t /*count*/, std::span<std::byte> target) const override {
    std::ranges::fill(target, std::byte{0});
  }
};

}  // namespace

Tensor placeholder(std::string name, Shape shape) {
  return with_source<ZeroRows>({std::move(name), TensorType::kF32, std::move(shape)});
}

Tensor slice_rows(const Tensor& tensor, int64_t first, int64_t count) {
  if (first < 0 || count < 0 || first > tensor.rows() - count) {
    throw FormatError("tensor {} of shape {} does not have {} rows from row {}", quote(tensor.name),
                      to_string(tensor.shape), count, first);
  }
  return with_source<WindowRows>({tensor.name, tensor.type, {tensor.columns(), count}}, tensor,
                                 first * tensor.row_bytes());
}

Tensor select_rows(const Tensor& tensor, int64_t count, std::function<int64_t(int64_t)> source_row) {
  if (count < 0) throw ArgumentError("tensor {}: cannot select {} rows", quote(tensor.name), count);
  return with_source<SelectedRows>({tensor.name, tensor.type, {tensor.columns(), count}}, tensor,
                                   std::move(source_row));
}

Tensor reshape(const Tensor& tensor, Shape shape) {
  Tensor view{tensor.name, tensor.type, std::move(shape), tensor.source};
  int64_t elements = 1;
  bool valid = true;
  for (const int64_t size : view.shape)
    valid &= size >= 0 && !__builtin_mul_overflow(elements, size, &elements);
  const bool same_rows = view.columns() == tensor.columns();
  if (!valid || elements != tensor.elements() || (!same_rows && type_info(tensor.type).block_size > 1)) {
    throw FormatError("tensor {} of type {} and shape {} cannot take shape {}", quote(tensor.name),
                      type_info(tensor.type).name, to_string(tensor.shape), to_string(view.shape));
  }
  if (same_rows) return view;
  return with_source<WindowRows>(std::move(view), tensor, 0);
}

Tensor stack(const std::vector<Tensor>& parts) {
  if (parts.empty()) throw ArgumentError("there are no tensors to stack");
  Tensor view{parts[0].name, parts[0].type, parts[0].shape};
  for (const Tensor& part : parts) {
    if (part.type == view.type && part.shape == view.shape) continue;
    throw FormatError("tensor {} is {} {}, but must match {}, which is {} {}", quote(part.name),
                      type_info(part.type).name, to_string(part.shape), quote(view.name),
                      type_info(view.type).name, to_string(view.shape));
  }
  if (view.shape.empty()) view.shape.push_back(1);  // a scalar is one row of one value
  view.shape.push_back(static_cast<int64_t>(parts.size()));
  const Tensor stacked = with_source<StackedRows>(std::move(view), parts);
  return parts[0].shape.empty() ? reshape(stacked, {stacked.rows()}) : stacked;
}

Tensor map_values(const Tensor& tensor, std::function<float(float)> function) {
  return with_source<RecodedRows>({tensor.name, TensorType::kF32, tensor.shape}, tensor, std::move(function));
}

Tensor convert(const Tensor& tensor, TensorType type) {
  if (type == tensor.type) return tensor;
  const TypeInfo& info = type_info(type);
  if (!info.can_encode) {
    throw UnsupportedError("tensor {}: converting to {} is not supported", quote(tensor.name), info.name);
  }
  if (tensor.columns() % info.block_size != 0) {
    throw ArgumentError("tensor {}: rows of {} values do not fill {} blocks of {}", quote(tensor.name),
                        tensor.columns(), info.name, info.block_size);
  }
  return with_source<RecodedRows>({tensor.name, type, tensor.shape}, tensor, nullptr);
}

}  // namespace suri
