#include "download/partial_blob.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <utility>
#include <vector>

#include "base/error.h"

namespace suri::download {

PartialBlob::PartialBlob(std::filesystem::path target, RemoteFile file)
    : target_(std::move(target)), path_(path_for(target_)), file_(std::move(file)), checksum_(file_) {
  descriptor_ = FileDescriptor(open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666));
  if (!descriptor_) fail();
  std::vector<char> buffer(size_t{1} << 20);
  while (const ssize_t count = read(descriptor_.get(), buffer.data(), buffer.size())) {
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail();
    checksum_.add({buffer.data(), static_cast<size_t>(count)});
    size_ += count;
  }
  if (size_ > file_.size) clear();
}

std::filesystem::path PartialBlob::path_for(const std::filesystem::path& target) {
  return target.string() + ".incomplete";
}

void PartialBlob::append(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = pwrite(descriptor_.get(), bytes.data(), bytes.size(), static_cast<off_t>(size_));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail();
    checksum_.add(bytes.substr(0, count));
    size_ += count;
    bytes.remove_prefix(count);
  }
}

void PartialBlob::clear() {
  if (ftruncate(descriptor_.get(), 0) != 0) fail();
  checksum_ = Checksum(file_);
  size_ = 0;
}

bool PartialBlob::commit() {
  if (checksum_.finish() != file_.hash()) {
    clear();
    return false;
  }
  if (fsync(descriptor_.get()) != 0 || std::rename(path_.c_str(), target_.c_str()) != 0) fail();
  return true;
}

void PartialBlob::fail() const {
  const bool is_full = errno == ENOSPC || errno == EDQUOT;
  const std::string cause = last_system_error();
  throw IoError("{}: cannot write: {}{}", path_.string(), cause,
                is_full ? "; free some space to resume, or set HF_HUB_CACHE to another disk" : "");
}

}  // namespace suri::download
