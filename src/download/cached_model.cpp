#include "download/cached_model.h"

#include <algorithm>
#include <array>

#include "base/error.h"

namespace suri::download {
namespace {

// A model loads without these, but may then answer differently.
constexpr std::array kOptionalFiles = {"tokenizer.json", "tokenizer_config.json", "generation_config.json",
                                       "chat_template.jinja"};

struct CachedModel {
  std::string path;
  bool is_certain = false;
};

// Programs that fetch single files save no listing, so that the snapshot has to speak for itself.
bool speaks_for_itself(const RepositoryCache& cache, const std::string& commit, const Listing& present,
                       const Selection& selection, const ModelRequest& request) {
  if (!selection.gguf.empty()) return is_first_choice(selection.gguf, request);
  return std::ranges::all_of(kOptionalFiles, [&](const char* path) {
    return present.contains(path) || cache.is_known_absent(commit, path);
  });
}

std::optional<CachedModel> find_in_snapshot(const RepositoryCache& cache, const std::string& commit,
                                            const ModelRequest& request) {
  const std::optional<Listing> saved = cache.saved_listing(commit);
  const Listing listing = saved ? *saved : cache.snapshot_listing(commit);
  // A file that has not changed since an earlier commit lacks only its link.
  const auto obtain = [&](const std::string& path) {
    const RemoteFile& file = listing.at(path);
    if (cache.has_file(commit, path, file)) return true;
    if (!saved || !cache.has_blob(file)) return false;
    cache.link(commit, path, file);
    return true;
  };
  try {
    Selection selection = select_model(listing, request);
    if (!selection.shard_index.empty()) {
      if (!obtain(selection.shard_index)) return std::nullopt;
      add_indexed_shards(selection, cache.snapshot(commit) / selection.shard_index, listing, request);
    }
    if (!std::ranges::all_of(selection.paths, obtain)) return std::nullopt;
    return CachedModel{path_to_open(cache, commit, selection),
                       saved || speaks_for_itself(cache, commit, listing, selection, request)};
  } catch (const Error&) {
    return std::nullopt;  // the hub may have what this commit lacks
  }
}

}  // namespace

std::string path_to_open(const RepositoryCache& cache, const std::string& commit,
                         const Selection& selection) {
  return selection.gguf.empty() ? cache.snapshot(commit) : cache.snapshot(commit) / selection.gguf;
}

std::optional<std::string> find_complete_model(const RepositoryCache& cache, const ModelRequest& request) {
  const std::optional<std::string> commit = cache.main_commit();
  if (!commit) return std::nullopt;
  const std::optional<CachedModel> model = find_in_snapshot(cache, *commit, request);
  if (!model || !model->is_certain) return std::nullopt;
  return model->path;
}

std::optional<std::string> find_usable_model(const RepositoryCache& cache, const ModelRequest& request) {
  std::vector<std::string> commits = cache.earlier_commits();
  if (const std::optional<std::string> commit = cache.main_commit()) commits.insert(commits.begin(), *commit);
  for (const std::string& commit : commits) {
    if (const std::optional<CachedModel> model = find_in_snapshot(cache, commit, request)) return model->path;
  }
  return std::nullopt;
}

}  // namespace suri::download
