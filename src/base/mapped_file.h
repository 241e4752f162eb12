#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "base/file_descriptor.h"

namespace suri {

// A regular file, mapped read-only.
class MappedFile {
 public:
  explicit MappedFile(std::string path);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  const std::string& path() const { return path_; }
  std::span<const std::byte> bytes() const { return bytes_; }

  // Copies bytes without touching the mapping, so that they do not count as this process's memory.
  void read(size_t offset, std::span<std::byte> target) const;

  // Drops a part of `bytes()` from this process's memory. It stays readable.
  void release(std::span<const std::byte> part) const;

 private:
  std::string path_;
  FileDescriptor file_;
  std::span<const std::byte> bytes_;
};

}  // namespace suri
