#include "base/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <cerrno>

#include "base/error.h"

namespace suri {

// O_NONBLOCK keeps a named pipe from hanging the open.
MappedFile::MappedFile(std::string path)
    : path_(std::move(path)), file_(open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  struct stat status {};
  if (!file_ || fstat(file_.get(), &status) != 0) {
    throw IoError("{}: cannot open: {}", path_, last_system_error());
  }
  if (!S_ISREG(status.st_mode)) throw IoError("{}: cannot open: not a regular file", path_);
  const auto size = static_cast<size_t>(status.st_size);
  if (size == 0) return;
  const void* address = mmap(nullptr, size, PROT_READ, MAP_SHARED, file_.get(), 0);
  if (address == MAP_FAILED) throw IoError("{}: cannot map {} bytes: {}", path_, size, last_system_error());
  bytes_ = {static_cast<const std::byte*>(address), size};
}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) munmap(const_cast<std::byte*>(bytes_.data()), bytes_.size());
}

void MappedFile::read(size_t offset, std::span<std::byte> target) const {
  while (!target.empty()) {
    const ssize_t count = pread(file_.get(), target.data(), target.size(), static_cast<off_t>(offset));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) throw IoError("{}: cannot read at byte {}: {}", path_, offset, last_system_error());
    if (count == 0) throw IoError("{}: the file was cut to under {} bytes while in use", path_, offset + 1);
    offset += count;
    target = target.subspan(count);
  }
}

void MappedFile::release(std::span<const std::byte> part) const {
  if (part.empty()) return;
  const size_t into_page = (part.data() - bytes_.data()) % sysconf(_SC_PAGESIZE);
  madvise(const_cast<std::byte*>(part.data() - into_page), part.size() + into_page, MADV_DONTNEED);
}

}  // namespace suri
