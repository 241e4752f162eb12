#pragma once

#include <memory>
#include <utility>

#include "base/error.h"
#include "formats/tensor.h"

namespace suri {

// The base of our row sources: it knows its size, and lets through only reads of whole rows that exist.
class CheckedRows : public RowSource {
 public:
  explicit CheckedRows(const Tensor& tensor)
      : name_(tensor.name), row_bytes_(tensor.row_bytes()), rows_(tensor.rows()) {}

  void read(int64_t first, std::span<std::byte> target) const final {
    if (target.empty()) return;
    const auto count = static_cast<int64_t>(row_bytes_ == 0 ? 0 : target.size() / row_bytes_);
    if (bytes_of(count) != target.size() || first < 0 || first > rows_ - count) {
      throw ArgumentError("tensor {}: cannot read {} bytes from row {} of {} rows of {} bytes", quote(name_),
                          target.size(), first, rows_, row_bytes_);
    }
    read_rows(first, count, target);
  }

 protected:
  virtual void read_rows(int64_t first, int64_t count, std::span<std::byte> target) const = 0;

  size_t bytes_of(int64_t rows) const { return rows * row_bytes_; }
  size_t total_bytes() const { return bytes_of(rows_); }

 private:
  std::string name_;
  size_t row_bytes_;
  int64_t rows_;
};

// `tensor`, with its rows coming from Source(tensor, arguments...).
template <class Source, class... Arguments>
Tensor with_source(Tensor tensor, Arguments&&... arguments) {
  tensor.source = std::make_shared<Source>(tensor, std::forward<Arguments>(arguments)...);
  return tensor;
}

}  // namespace suri
