#include "download/repository_cache.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <map>
#include <set>

#include "base/atomic_file.h"
#include "base/error.h"
#include "base/folder.h"
#include "base/text_file.h"
#include "download/ascii.h"
#include "download/observer.h"

namespace suri::download {
namespace {

namespace fs = std::filesystem;

void make_folder(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) {
    throw IoError("{}: cannot create the folder: {}; HF_HUB_CACHE sets where downloads go", folder.string(),
                  error.message());
  }
}

void write_whole(const fs::path& path, std::string_view text) {
  make_folder(path.parent_path());
  AtomicFile file(path);
  file.write(text);
  file.commit();
}

bool has_size(const fs::path& path, uint64_t size) {
  std::error_code error;
  return fs::file_size(path, error) == size && !error;
}

std::optional<std::string> read_ref(const fs::path& path) {
  try {
    std::string commit(trim(read_file(path)));
    if (is_commit(commit)) return commit;
    return std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::string folder_name(std::string repository) {
  return "models--" + repository.replace(repository.find('/'), 1, "--");
}

}  // namespace

std::vector<fs::path> files_under(const fs::path& folder) {
  std::vector<fs::path> files;
  std::error_code error;
  for (const fs::path& path : list_folder(folder, error)) {
    if (fs::is_directory(fs::symlink_status(path, error))) {
      std::ranges::move(files_under(path), std::back_inserter(files));
    } else if (fs::is_regular_file(path, error)) {
      files.push_back(path);
    }
  }
  return files;
}

RepositoryCache::RepositoryCache(const fs::path& root, const std::string& repository)
    : folder_(root / folder_name(repository)), locks_(root / ".locks" / folder_name(repository)) {}

std::optional<std::string> RepositoryCache::main_commit() const {
  return read_ref(folder_ / "refs" / "main");
}

std::vector<std::string> RepositoryCache::earlier_commits() const {
  std::set<std::string> named;
  for (const fs::path& ref : files_under(folder_ / "refs")) named.insert(read_ref(ref).value_or(""));
  std::multimap<fs::file_time_type, std::string, std::greater<>> by_time;
  std::error_code error;
  for (const fs::path& path : list_folder(folder_ / "snapshots", error)) {
    const std::string commit = path.filename();
    std::error_code ignored;
    if (is_commit(commit) && !named.contains(commit))
      by_time.emplace(fs::last_write_time(path, ignored), commit);
  }
  std::vector<std::string> commits;
  commits.reserve(by_time.size());
  for (const auto& [time, commit] : by_time) commits.push_back(commit);
  return commits;
}

std::optional<Listing> RepositoryCache::saved_listing(const std::string& commit) const {
  const fs::path path = folder_ / "trees" / (commit + ".json");
  try {
    return parse_saved_listing(read_file(path), path);
  } catch (const Error&) {
    return std::nullopt;
  }
}

Listing RepositoryCache::snapshot_listing(const std::string& commit) const {
  Listing listing;
  for (const fs::path& path : files_under(snapshot(commit))) {
    std::error_code ignored;
    listing[path.lexically_relative(snapshot(commit))].size = fs::file_size(path, ignored);
  }
  return listing;
}

bool RepositoryCache::is_known_absent(const std::string& commit, const std::string& path) const {
  std::error_code ignored;
  return fs::exists(folder_ / ".no_exist" / commit / path, ignored);
}

bool RepositoryCache::has_file(const std::string& commit, const std::string& path,
                               const RemoteFile& file) const {
  return has_size(snapshot(commit) / path, file.size);
}

bool RepositoryCache::has_blob(const RemoteFile& file) const { return has_size(blob(file), file.size); }

void RepositoryCache::set_main_commit(const std::string& commit) const {
  if (main_commit() != commit) write_whole(folder_ / "refs" / "main", commit);
}

void RepositoryCache::save_listing(const std::string& commit, const Listing& listing) const {
  write_whole(folder_ / "trees" / (commit + ".json"), format_saved_listing(listing));
}

void RepositoryCache::link(const std::string& commit, const std::string& path, const RemoteFile& file) const {
  const fs::path name = snapshot(commit) / path;
  make_folder(name.parent_path());
  // Relative, so that the cache can be moved or mounted elsewhere.
  const fs::path target = blob(file).lexically_relative(name.parent_path());
  std::error_code error;
  if (!has_file(commit, path, file)) fs::remove(name, error);
  fs::create_symlink(target, name, error);
  if (error == std::errc::operation_not_permitted || error == std::errc::operation_not_supported ||
      error == std::errc::function_not_supported) {
    fs::rename(blob(file), name, error);  // a disk without links, such as exFAT
  }
  // Another program may have been first.
  if (error && !has_file(commit, path, file)) {
    throw IoError("{}: cannot add {}: {}", snapshot(commit).string(), quote(path), error.message());
  }
}

void RepositoryCache::prepare_for(uint64_t bytes) const {
  make_folder(folder_ / "blobs");
  std::error_code error;
  const fs::space_info space = fs::space(folder_ / "blobs", error);
  // Some network file systems report no size at all.
  if (!error && space.capacity > 0 && space.available < bytes) {
    throw IoError("{}: the download needs {}, and the disk has {} free; free some space, or set HF_HUB_CACHE",
                  folder_.string(), format_bytes(bytes), format_bytes(space.available));
  }
}

FileDescriptor RepositoryCache::lock(const RemoteFile& file, const std::function<void()>& on_wait) const {
  make_folder(locks_);
  const fs::path path = locks_ / (file.hash() + ".lock");
  while (true) {
    FileDescriptor descriptor(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
    if (!descriptor) throw IoError("{}: cannot lock: {}", path.string(), last_system_error());
    if (flock(descriptor.get(), LOCK_EX | LOCK_NB) != 0) {
      // Where the file system has no locks, two writers put the same bytes at the same offsets.
      if (errno != EWOULDBLOCK) return descriptor;
      on_wait();
      if (flock(descriptor.get(), LOCK_EX) != 0 && errno == EINTR) continue;
    }
    // Some programs delete the file as they let go, and a lock on a deleted file keeps nobody out.
    struct stat status {};
    if (fstat(descriptor.get(), &status) != 0 || status.st_nlink > 0) return descriptor;
  }
}

}  // namespace suri::download
