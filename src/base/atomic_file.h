#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <span>
#include <string>
#include <string_view>

#include "base/file_descriptor.h"

namespace suri {

// Writes a file that takes its name on `commit`, so that `path` is always whole. Until then it has no name,
// so that not even a killed process leaves it behind, or a temporary one where the system cannot do that. A
// device or a pipe, such as /dev/stdout, cannot be replaced and is written directly.
class AtomicFile {
 public:
  explicit AtomicFile(std::string path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  // Throws IoError if the disk has fewer bytes free.
  void require_room(uint64_t bytes) const;

  void write(std::span<const std::byte> bytes);
  void write(std::string_view text) { write(std::as_bytes(std::span(text))); }

  // For files that are committed together. `sync` does the part of `commit` that is slow and may find the
  // disk full. `close` also frees the descriptor, for which the file must take its temporary name.
  void sync();
  void close();

  void commit();

  // For files that are of use only as a set. If it throws, the earlier ones are as they were. If the process
  // is killed in it, the first file is missing, so that old and new ones are never taken for one set.
  static void commit_together(std::deque<AtomicFile>& files);

 private:
  void set_earlier_aside();
  bool bring_earlier_back() const;
  bool open_nameless(unsigned mode);
  std::string descriptor_path() const;
  std::string next_temporary_name(std::string_view extension = ".tmp") const;
  [[noreturn]] void fail() const;

  std::string path_;
  std::string target_;     // `path_` behind its links
  std::string temporary_;  // empty when there is nothing to rename or remove
  std::string earlier_;    // where the file that it replaces was set aside
  bool is_nameless_ = false;
  FileDescriptor file_;
};

}  // namespace suri
