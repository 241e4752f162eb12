#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "base/file_descriptor.h"

namespace suri {

// Writes under a temporary name and renames on `commit`, so that `path` is always whole.
// A device or a pipe, such as /dev/stdout, cannot be replaced and is written directly.
class AtomicFile {
 public:
  explicit AtomicFile(std::string path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  void write(std::span<const std::byte> bytes);
  void write(std::string_view text) { write(std::as_bytes(std::span(text))); }
  void commit();

 private:
  [[noreturn]] void fail() const;

  std::string path_;
  std::string target_;     // `path_` behind its links
  std::string temporary_;  // empty when there is nothing to rename or remove
  FileDescriptor file_;
};

}  // namespace suri
