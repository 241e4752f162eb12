#include "base/atomic_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <filesystem>

#include "base/error.h"

namespace suri {

AtomicFile::AtomicFile(std::string path) : path_(std::move(path)), target_(path_) {
  struct stat status {};
  const bool exists = stat(path_.c_str(), &status) == 0;
  std::error_code unnamed;
  if (auto resolved = std::filesystem::canonical(path_, unnamed); !unnamed) target_ = resolved;
  // /dev/stdout may also lead to a regular file that has been deleted, and so has no name to replace.
  if (exists && (!S_ISREG(status.st_mode) || unnamed)) {
    file_ = FileDescriptor(open(path_.c_str(), O_WRONLY | O_TRUNC | O_CLOEXEC));
    if (!file_) fail();
    return;
  }

  static std::atomic<unsigned> counter = 0;
  const mode_t mode = exists ? status.st_mode & 0777 : 0666;
  do {
    const std::string name = fmt::format(".suri-{}-{}.tmp", getpid(), counter++);
    temporary_ = std::filesystem::path(target_).replace_filename(name);
    file_ = FileDescriptor(open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  } while (!file_ && errno == EEXIST);
  if (!file_) fail();
  if (exists) fchmod(file_.get(), mode);  // the umask is for new files only
}

AtomicFile::~AtomicFile() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void AtomicFile::write(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(file_.get(), bytes.data(), bytes.size());
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail();
    bytes = bytes.subspan(count);
  }
}

void AtomicFile::commit() {
  if (temporary_.empty()) return;
  if (fsync(file_.get()) != 0 || rename(temporary_.c_str(), target_.c_str()) != 0) fail();
  temporary_.clear();
}

void AtomicFile::fail() const { throw IoError("{}: cannot write: {}", path_, last_system_error()); }

}  // namespace suri
