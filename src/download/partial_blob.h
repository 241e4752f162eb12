#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>

#include "base/file_descriptor.h"
#include "download/checksum.h"
#include "download/listing.h"

namespace suri::download {

// A file on its way into the cache. It stays under a name of its own, also between runs, until it is whole
// and its checksum is right.
class PartialBlob {
 public:
  // Takes over the bytes that an earlier run left.
  PartialBlob(std::filesystem::path target, RemoteFile file);

  static std::filesystem::path path_for(const std::filesystem::path& target);

  const RemoteFile& file() const { return file_; }
  uint64_t size() const { return size_; }

  void append(std::string_view bytes);
  void clear();

  // Moves the file to its target. If the checksum is wrong, clears it and returns false.
  [[nodiscard]] bool commit();

 private:
  [[noreturn]] void fail() const;

  std::filesystem::path target_;
  std::filesystem::path path_;
  RemoteFile file_;
  FileDescriptor descriptor_;
  Checksum checksum_;  // of the first `size_` bytes
  uint64_t size_ = 0;
};

}  // namespace suri::download
