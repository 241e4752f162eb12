#include "download/cache_contents.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/error.h"
#include "base/folder.h"
#include "download/gguf_names.h"
#include "download/repository_cache.h"

namespace suri::download {
namespace {

namespace fs = std::filesystem;

// Links do not count, so nothing does twice.
uint64_t bytes_under(const fs::path& folder) {
  uint64_t bytes = 0;
  for (const fs::path& file : files_under(folder)) {
    std::error_code error;
    const uint64_t size = fs::is_symlink(file, error) ? 0 : fs::file_size(file, error);
    if (!error) bytes += size;
  }
  return bytes;
}

struct SnapshotFiles {
  std::vector<fs::path> names;  // in the snapshots
  std::set<fs::path> contents;  // where they lead
};

// By the GGUF model that they belong to, or "" for none.
std::map<std::string, SnapshotFiles> files_by_model(const fs::path& folder) {
  std::map<std::string, SnapshotFiles> models;
  for (const fs::path& file : files_under(folder / "snapshots")) {
    const std::string inside = file.lexically_relative(folder / "snapshots");
    const std::string path = inside.substr(inside.find('/') + 1);
    SnapshotFiles& files = models[is_gguf_model(path) ? shards_of(path).front() : ""];
    std::error_code gone;
    files.names.push_back(file);
    files.contents.insert(fs::canonical(file, gone));
  }
  return models;
}

void remove_path(const fs::path& path) {
  std::error_code error;
  fs::remove_all(path, error);
  if (error) throw IoError("{}: cannot remove: {}", path.string(), error.message());
}

void remove_model(const fs::path& folder, const ModelRequest& request) {
  const std::map<std::string, SnapshotFiles> models = files_by_model(folder);
  std::vector<std::string> matches;
  for (const auto& [path, files] : models) {
    if (!path.empty() &&
        (request.file.empty() ? has_tag(path, request.tag) : path == shards_of(request.file).front()))
      matches.push_back(path);
  }
  const std::string wanted = quote(request.file.empty() ? request.tag : request.file);
  if (matches.empty())
    throw ArgumentError("{}: no cached file matches {}; see 'suri list'", request.repository, wanted);
  if (matches.size() > 1)
    throw ArgumentError("{}: {} fits {}; name one with --hf-file", request.repository, wanted,
                        fmt::join(matches, " and "));
  const SnapshotFiles& chosen = models.at(matches.front());
  for (const fs::path& name : chosen.names) remove_path(name);
  std::error_code gone;
  for (const fs::path& content : chosen.contents) {
    const auto needs = [&](const auto& model) {
      return model.first != matches.front() && model.second.contents.contains(content);
    };
    // A link may lead to a file of the user's own, elsewhere.
    if (content.parent_path() == fs::canonical(folder / "blobs", gone) && std::ranges::none_of(models, needs))
      remove_path(content);
  }
}

}  // namespace

std::vector<CachedEntry> list_cache(const fs::path& root) {
  constexpr std::string_view kPrefix = "models--";
  std::vector<CachedEntry> entries;
  std::error_code error;
  for (const fs::path& folder : list_folder(root, error)) {
    std::string repository = folder.filename();
    if (!repository.starts_with(kPrefix)) continue;
    repository.erase(0, kPrefix.size());
    if (const size_t dashes = repository.find("--"); dashes != std::string::npos)
      repository.replace(dashes, 2, "/");
    uint64_t rest = bytes_under(folder);
    const std::map<std::string, SnapshotFiles> models = files_by_model(folder);
    for (const auto& [path, files] : models) {
      if (path.empty()) continue;
      CachedEntry& entry = entries.emplace_back(CachedEntry{repository, path, quant_of(path)});
      for (std::error_code gone; const fs::path& content : files.contents) {
        const uint64_t size = fs::file_size(content, gone);
        if (!gone) entry.bytes += size;
      }
      rest -= std::min(rest, entry.bytes);
    }
    constexpr uint64_t kBookkeepingBytes = 1 << 20;
    if (models.empty() || models.contains("") || rest > kBookkeepingBytes)
      entries.push_back({.repository = repository, .bytes = rest});
  }
  if (error && error != std::errc::no_such_file_or_directory)
    throw IoError("{}: cannot list: {}", root.string(), error.message());
  std::ranges::stable_sort(entries, {}, &CachedEntry::repository);
  return entries;
}

uint64_t remove_from_cache(const fs::path& root, const ModelRequest& request) {
  const fs::path folder = RepositoryCache(root, request.repository).folder();
  if (std::error_code error; !fs::exists(folder, error))
    throw ArgumentError("{} is not in the cache; see 'suri list'", request.repository);
  const uint64_t before = bytes_under(folder);
  request.tag.empty() && request.file.empty() ? remove_path(folder) : remove_model(folder, request);
  return before - bytes_under(folder);
}

}  // namespace suri::download
