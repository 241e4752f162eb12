#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/file_descriptor.h"
#include "download/listing.h"

namespace suri::download {

// Regular files, and links that lead to one, at any depth.
std::vector<std::filesystem::path> files_under(const std::filesystem::path& folder);

// One repository's part of the cache, laid out as huggingface_hub does it:
//
//   models--OWNER--NAME/blobs/HASH              a file's content
//   models--OWNER--NAME/snapshots/COMMIT/PATH   a link to a blob
//   models--OWNER--NAME/trees/COMMIT.json       every file that the commit has
//   models--OWNER--NAME/.no_exist/COMMIT/PATH   a file that it is known not to have
//   models--OWNER--NAME/refs/main               the commit in use
//   .locks/models--OWNER--NAME/HASH.lock        held while a blob is fetched
class RepositoryCache {
 public:
  RepositoryCache(const std::filesystem::path& root, const std::string& repository);

  const std::filesystem::path& folder() const { return folder_; }
  std::filesystem::path blob(const RemoteFile& file) const { return folder_ / "blobs" / file.hash(); }
  std::filesystem::path snapshot(const std::string& commit) const { return folder_ / "snapshots" / commit; }

  // Reading. What is missing or damaged reads as absent.
  std::optional<std::string> main_commit() const;
  std::vector<std::string> earlier_commits() const;  // snapshots that no ref names, the newest first
  std::optional<Listing> saved_listing(const std::string& commit) const;
  Listing snapshot_listing(const std::string& commit) const;  // the files that are there; no hashes
  bool is_known_absent(const std::string& commit, const std::string& path) const;
  bool has_file(const std::string& commit, const std::string& path, const RemoteFile& file) const;
  bool has_blob(const RemoteFile& file) const;

  // Writing.
  void set_main_commit(const std::string& commit) const;
  void save_listing(const std::string& commit, const Listing& listing) const;
  void link(const std::string& commit, const std::string& path, const RemoteFile& file) const;

  // Creates the folder for blobs, and throws unless its disk has room for `bytes` more.
  void prepare_for(uint64_t bytes) const;

  // Keeps other programs from fetching a blob until the result is closed. Calls `on_wait` before it blocks.
  FileDescriptor lock(const RemoteFile& file, const std::function<void()>& on_wait) const;

 private:
  std::filesystem::path folder_;
  std::filesystem::path locks_;
};

}  // namespace suri::download
