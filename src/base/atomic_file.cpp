#include "base/atomic_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <vector>

#include "base/error.h"
#include "base/folder.h"
#include "base/types.h"

namespace suri {

AtomicFile::AtomicFile(std::string path) : path_(std::move(path)), target_(path_) {
  struct stat status {};
  const bool exists = stat(path_.c_str(), &status) == 0;
  if (!exists && errno == ENAMETOOLONG) fail();
  std::error_code unnamed;
  if (auto resolved = std::filesystem::canonical(path_, unnamed); !unnamed) target_ = resolved;
  if (unnamed == std::errc::not_enough_memory) throw std::bad_alloc();
  // /dev/stdout may also lead to a regular file that has been deleted, and so has no name to replace.
  if (exists && (!S_ISREG(status.st_mode) || unnamed == std::errc::no_such_file_or_directory)) {
    file_ = FileDescriptor(open(path_.c_str(), O_WRONLY | O_TRUNC | O_CLOEXEC));
    if (!file_) fail();
    return;
  }

  const mode_t mode = exists ? status.st_mode & 0777 : 0666;
  is_nameless_ = open_nameless(mode);
  while (!file_) {
    temporary_ = next_temporary_name();
    file_ = FileDescriptor(open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
    if (!file_ && errno != EEXIST) fail();
  }
  if (exists) fchmod(file_.get(), mode);  // the umask is for new files only
}

AtomicFile::~AtomicFile() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

bool AtomicFile::open_nameless([[maybe_unused]] unsigned mode) {
#ifdef O_TMPFILE
  const std::filesystem::path folder = in_folder(std::filesystem::path(target_).parent_path(), ".");
  file_ = FileDescriptor(open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, mode));
  if (file_ && access(descriptor_path().c_str(), F_OK) != 0) file_ = FileDescriptor();
#endif
  return static_cast<bool>(file_);
}

// The only way to give a nameless file a name without privileges.
std::string AtomicFile::descriptor_path() const { return fmt::format("/proc/self/fd/{}", file_.get()); }

std::string AtomicFile::next_temporary_name(std::string_view extension) const {
  static std::atomic<unsigned> counter = 0;
  return in_folder(std::filesystem::path(target_).parent_path(),
                   fmt::format(".suri-{}-{}{}", getpid(), counter++, extension));
}

void AtomicFile::require_room(uint64_t bytes) const {
  struct statvfs disk {};
  if (!is_nameless_ && temporary_.empty()) return;
  if (fstatvfs(file_.get(), &disk) != 0 || disk.f_blocks == 0) return;  // some file systems do not tell
  const uint64_t room = uint64_t{disk.f_bavail} * disk.f_frsize;
  if (bytes > room) {
    throw IoError("{}: cannot write: {} MiB are needed, but the disk has {} MiB free", path_,
                  divide_up(bytes, 1 << 20), room >> 20);
  }
}

void AtomicFile::write(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(file_.get(), bytes.data(), bytes.size());
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail();
    bytes = bytes.subspan(count);
  }
}

void AtomicFile::sync() {
  if ((is_nameless_ || !temporary_.empty()) && file_ && fsync(file_.get()) != 0) fail();
}

void AtomicFile::close() {
  sync();
  while (is_nameless_) {
    std::string name = next_temporary_name();
    is_nameless_ =
        linkat(AT_FDCWD, descriptor_path().c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) != 0;
    if (is_nameless_ && errno != EEXIST) fail();
    if (!is_nameless_) temporary_ = std::move(name);
  }
  if (file_ && ::close(file_.release()) != 0 && errno != EINTR) fail();
}

void AtomicFile::commit() {
  close();
  if (!temporary_.empty() && rename(temporary_.c_str(), target_.c_str()) != 0) fail();
  temporary_.clear();
}

void AtomicFile::set_earlier_aside() {
  std::string name;
  do {
    name = next_temporary_name(".old");
  } while (access(name.c_str(), F_OK) == 0);
  if (rename(target_.c_str(), name.c_str()) == 0) {
    earlier_ = std::move(name);
  } else if (errno != ENOENT) {
    fail();
  }
}

void AtomicFile::commit_together(std::deque<AtomicFile>& files) {
  if (files.size() == 1) return files.front().commit();
  std::vector<AtomicFile*> renamed;  // the others are written directly
  for (AtomicFile& file : files) {
    file.close();
    if (!file.temporary_.empty()) renamed.push_back(&file);
  }
  try {
    for (AtomicFile* file : renamed) file->set_earlier_aside();
    for (auto file = renamed.rbegin(); file != renamed.rend(); ++file) (*file)->commit();
  } catch (...) {
    // If one cannot be brought back, the first stays away too.
    while (!renamed.empty() && renamed.back()->bring_earlier_back()) renamed.pop_back();
    throw;
  }
  for (const AtomicFile* file : renamed) {
    if (!file->earlier_.empty()) unlink(file->earlier_.c_str());
  }
}

bool AtomicFile::bring_earlier_back() const {
  if (!earlier_.empty()) return rename(earlier_.c_str(), target_.c_str()) == 0;
  return !temporary_.empty() || unlink(target_.c_str()) == 0;
}

void AtomicFile::fail() const { throw IoError("{}: cannot write: {}", path_, last_system_error()); }

}  // namespace suri
