#pragma once

#include "backends/vulkan/commands.h"
#include "backends/vulkan/panels.h"

namespace suri::vulkan {

struct Matrix {
  BlockLayout layout;
  uvec2 pieces;  // the address of each, part by part
  uvec2 codebook;
  uint piece_shift;
  uint rows;  // of a part
  uint columns;
  uint parts;
};

// All that a program holds on the device and never changes: its weights, and the arguments of its ops. Asking
// for something gives it its address, and `upload` then fills them all.
class Constants {
 public:
  Constants(const Program& program, Arena& arena) : program_(program), arena_(arena) {}

  const Matrix& matrix(WeightId id);
  uvec2 vector(WeightId id);  // as floats; null for kAbsent

  // `fill` is called only at the upload.
  uvec2 add(size_t bytes, std::function<void(std::byte*)> fill);

  template <class T>
  uvec2 add(std::vector<T> values) {
    const size_t bytes = sizeof(T) * values.size();
    return add(bytes, [values = std::move(values)](std::byte* to) {
      std::copy_n(reinterpret_cast<const std::byte*>(values.data()), sizeof(T) * values.size(), to);
    });
  }

  size_t bytes() const { return bytes_; }
  void upload(CommandQueue& queue, int threads, const std::function<void(float)>& progress);

 private:
  struct Upload {
    Place place;
    size_t bytes;
    std::function<void(std::byte*)> fill;
  };

  Place take(size_t bytes);
  uvec2 add_piece(const Tensor& tensor, const BlockLayout& layout, int64_t first_row, int64_t rows);

  const Program& program_;
  Arena& arena_;
  std::map<WeightId, Matrix> matrices_;
  std::map<WeightId, uvec2> vectors_;
  std::map<TensorType, uvec2> codebooks_;
  std::vector<Upload> uploads_;
  size_t bytes_ = 0;
};

}  // namespace suri::vulkan
