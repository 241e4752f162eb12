#include <algorithm>
#include <atomic>
#include <cstring>
#include <mutex>

#include "base/error.h"
#include "formats/checked_rows.h"
#include "formats/tensor_views.h"

namespace suri {
namespace {

// Copies `count` columns of `height` values each, from rows that are `stride` bytes apart, to rows of
// `target`.
template <size_t kValueBytes>
void gather_columns(const std::byte* corner, size_t stride, size_t height, size_t count, std::byte* target) {
  constexpr size_t kBand = 16;  // input rows at a time: few enough that their cache lines last
  for (size_t top = 0; top < height; top += kBand) {
    const size_t bottom = std::min(top + kBand, height);
    for (size_t column = 0; column < count; ++column) {
      for (size_t row = top; row < bottom; ++row) {
        std::memcpy(target + (column * height + row) * kValueBytes,
                    corner + row * stride + column * kValueBytes, kValueBytes);
      }
    }
  }
}

// Any row of the result touches the whole of an input matrix. To fetch that for every read would be
// quadratic, so it stays in memory until a matrix's worth of rows has been read.
class TransposedRows final : public CheckedRows {
 public:
  TransposedRows(const Tensor& view, Tensor input)
      : CheckedRows(view), input_(std::move(input)), width_(view.shape[1]), height_(view.shape[0]) {}

  Origin origin(int64_t row, int64_t column) const override {
    return input_.source->origin(row / width_ * height_ + column, row % width_);
  }

 private:
  using Copy = std::shared_ptr<const std::vector<std::byte>>;

  void read_rows(int64_t first, int64_t count, std::span<std::byte> target) const override {
    const size_t value_bytes = type_info(input_.type).block_bytes;
    const auto gather = value_bytes == 1   ? gather_columns<1>
                        : value_bytes == 2 ? gather_columns<2>
                        : value_bytes == 4 ? gather_columns<4>
                                           : gather_columns<8>;
    const auto mapped = input_.source->mapped();
    for (int64_t done = 0; done < count;) {
      const int64_t matrix = (first + done) / width_;
      const int64_t column = (first + done) % width_;
      const int64_t taken = std::min(count - done, width_ - column);
      const Copy copy = mapped.empty() ? copy_of(matrix) : nullptr;
      const std::byte* start = copy ? copy->data() : &mapped[bytes_of(matrix * width_)];
      gather(start + column * value_bytes, width_ * value_bytes, height_, taken, &target[bytes_of(done)]);
      done += taken;
    }
    if (rows_read_.fetch_add(count) % width_ + count >= width_) {
      input_.source->release(mapped);
      const std::lock_guard lock(mutex_);
      copy_.reset();
    }
  }

  // For an input that is not mapped.
  Copy copy_of(int64_t matrix) const {
    const std::lock_guard lock(mutex_);
    if (!copy_ || copied_matrix_ != matrix) {
      auto bytes = std::make_shared<std::vector<std::byte>>(bytes_of(width_));
      input_.source->read(matrix * height_, *bytes);
      copy_ = std::move(bytes);
      copied_matrix_ = matrix;
    }
    return copy_;
  }

  Tensor input_;
  int64_t width_;  // of an input matrix
  int64_t height_;
  mutable std::atomic<int64_t> rows_read_ = 0;
  mutable std::mutex mutex_;  // guards the two below
  mutable Copy copy_;
  mutable int64_t copied_matrix_ = 0;
};

}  // namespace

Tensor transpose(const Tensor& tensor) {
  const TypeInfo& info = type_info(tensor.type);
  if (info.block_size > 1) {
    throw UnsupportedError("tensor {}: type {} cannot be transposed", quote(tensor.name), info.name);
  }
  Shape shape = tensor.shape;
  if (shape.size() < 2) shape.resize(2, 1);
  std::swap(shape[0], shape[1]);
  return with_source<TransposedRows>({tensor.name, tensor.type, std::move(shape)}, tensor);
}

}  // namespace suri
