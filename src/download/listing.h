#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

// The JSON that describes a repository. Paths, hashes and commits become names in the cache, so every one
// is checked here, where it enters. `source` is for messages.
namespace suri::download {

inline constexpr uint64_t kMaxRemoteFileBytes = uint64_t{1} << 46;

struct RemoteFile {
  uint64_t size = 0;
  std::string git_id;
  std::string sha256;    // of a large (LFS) file, else empty
  std::string xet_hash;  // only kept for huggingface_hub, which shares the saved listing

  // Its checksum, and its name among the cache's blobs.
  const std::string& hash() const { return sha256.empty() ? git_id : sha256; }

  bool operator==(const RemoteFile&) const = default;
};

// The files of one commit, by path.
using Listing = std::map<std::string, RemoteFile>;

bool is_commit(std::string_view text);

// Whether a path stays below the folder that it is joined to.
bool is_contained_path(std::string_view path);

// The commit in the hub's answer about a revision.
std::string parse_revision(std::string_view json, const std::string& source);

// Adds a page of the hub's file tree. Returns false if the hub hides the checksums, as it does from those
// who have no access to a gated repository.
[[nodiscard]] bool add_tree_page(Listing& listing, std::string_view json, const std::string& source);

// The form in which huggingface_hub saves a listing in the cache.
std::string format_saved_listing(const Listing& listing);
Listing parse_saved_listing(std::string_view json, const std::string& source);

// The files that a model.safetensors.index.json names, sorted, each once.
std::vector<std::string> parse_shard_index(std::string_view json, const std::string& source);

}  // namespace suri::download
