#include "formats/file_tensors.h"

#include <algorithm>

#include "base/error.h"
#include "formats/checked_rows.h"
#include "formats/file_limits.h"

namespace suri {
namespace {

class FileRows final : public CheckedRows {
 public:
  FileRows(const Tensor& tensor, std::shared_ptr<const MappedFile> file, size_t offset)
      : CheckedRows(tensor), file_(std::move(file)), offset_(offset) {}

  std::span<const std::byte> mapped() const override {
    return file_->bytes().subspan(offset_, total_bytes());
  }
  void release(std::span<const std::byte> part) const override { file_->release(part); }

 private:
  void read_rows(int64_t first, int64_t /*count*/, std::span<std::byte> target) const override {
    file_->read(offset_ + bytes_of(first), target);
  }

  std::shared_ptr<const MappedFile> file_;
  size_t offset_;
};

// The end of the last tensor, from the start of the data.
uint64_t check_layout(const MappedFile& file, const std::vector<TensorEntry>& entries) {
  std::vector<const TensorEntry*> by_offset;
  by_offset.reserve(entries.size());
  for (const TensorEntry& entry : entries) by_offset.push_back(&entry);
  std::ranges::stable_sort(by_offset, {}, &TensorEntry::offset);

  uint64_t end = 0;
  const TensorEntry* previous = nullptr;
  for (const TensorEntry* entry : by_offset) {
    // Tensors follow each other even in a cut file, so a gap larger than the file means a wrong offset.
    if (entry->offset > end && entry->offset - end > file.bytes().size()) {
      throw FormatError("{}: tensor {} is at offset {}, outside the file of {} bytes", file.path(),
                        quote(entry->tensor.name), entry->offset, file.bytes().size());
    }
    if (entry->offset < end && entry->tensor.bytes() > 0) {
      throw FormatError("{}: tensor {} at offset {} overlaps tensor {}, which ends at {}", file.path(),
                        quote(entry->tensor.name), entry->offset, quote(previous->tensor.name), end);
    }
    if (entry->offset < end) continue;
    end = entry->offset + entry->tensor.bytes();
    previous = entry;
    if (end > uint64_t{1} << 62) {  // keeps the sums from overflowing
      throw FormatError("{}: tensor {} ends at offset {}, outside the file of {} bytes", file.path(),
                        quote(entry->tensor.name), end, file.bytes().size());
    }
  }
  return end;
}

}  // namespace

Tensor declare_tensor(const std::string& path, std::string name, TensorType type,
                      std::span<const uint64_t> sizes) {
  uint64_t values = 1;
  for (const uint64_t size : sizes) {
    // An empty axis must not hide the overflow of the others.
    if (!__builtin_mul_overflow(values, std::max<uint64_t>(size, 1), &values) && values <= kMaxTensorValues)
      continue;
    std::string product;
    for (const uint64_t factor : sizes) product += fmt::format("{}{}", product.empty() ? "" : " x ", factor);
    throw FormatError("{}: tensor {}: its size of {} overflows the limit of {} values", path, quote(name),
                      product, kMaxTensorValues);
  }
  Tensor tensor{.name = std::move(name), .type = type, .shape = Shape(sizes.begin(), sizes.end())};
  if (const TypeInfo& info = type_info(type); tensor.columns() % info.block_size != 0) {
    throw FormatError("{}: tensor {}: row length {} is not a multiple of the {} block of {} values", path,
                      quote(tensor.name), tensor.columns(), info.name, info.block_size);
  }
  return tensor;
}

std::vector<Tensor> bind_tensors(const std::shared_ptr<const MappedFile>& file, uint64_t data_start,
                                 std::vector<TensorEntry> entries) {
  if (entries.empty()) return {};  // then the header need not even be padded
  const uint64_t end = data_start + check_layout(*file, entries);
  if (end > file->bytes().size()) throw_truncated(*file, "its tensors need", end);
  std::vector<Tensor> tensors;
  tensors.reserve(entries.size());
  for (TensorEntry& entry : entries) {
    tensors.push_back(with_source<FileRows>(std::move(entry.tensor), file, data_start + entry.offset));
  }
  return tensors;
}

void throw_truncated(const MappedFile& file, std::string_view needs, uint64_t bytes) {
  throw FormatError("{}: truncated: the file has {} bytes, but {} {}; download it again", file.path(),
                    file.bytes().size(), needs, bytes);
}

}  // namespace suri
