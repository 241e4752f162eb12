#pragma once

#include <cstddef>
#include <string_view>
#include <utility>

namespace suri {

// Zeroed, page-aligned memory that costs nothing until it is touched, in huge pages where possible.
class MemoryRegion {
 public:
  MemoryRegion() = default;
  // `purpose` completes the message "cannot reserve N MiB for ...".
  MemoryRegion(size_t bytes, std::string_view purpose);
  MemoryRegion(MemoryRegion&& other) noexcept { swap(other); }
  MemoryRegion& operator=(MemoryRegion&& other) noexcept {
    swap(other);
    return *this;
  }
  ~MemoryRegion();

  std::byte* data() const { return data_; }
  size_t size() const { return size_; }

  // Keeps the region out of swap. Throws LimitError if the system's limit is too low.
  void lock() const;

  // Spreads the pages that are not yet touched over all the memory nodes that the process may use.
  void interleave() const;

 private:
  void swap(MemoryRegion& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
  }

  std::byte* data_ = nullptr;
  size_t size_ = 0;
};

}  // namespace suri
