#include "download/download.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/log.h"
#include "base/text_file.h"
#include "download/cached_model.h"
#include "download/hub.h"

namespace suri::download {
namespace {

// Brings the newest commit of one model into the cache.
class ModelDownload {
 public:
  ModelDownload(const ModelRequest& request, const HubSettings& settings, const RepositoryCache& cache,
                Observer& observer)
      : request_(request), cache_(cache), observer_(observer), hub_(settings, request.repository, observer) {}

  void ask_for_listing() {
    commit_ = hub_.latest_commit();
    listing_ = hub_.list(commit_);
  }

  std::string fetch() {
    Selection selection = select_model(listing_, request_);
    cache_.save_listing(commit_, listing_);
    if (!selection.shard_index.empty()) {
      const uint64_t size = listing_.at(selection.shard_index).size;
      if (size > kMaxTextFileBytes) {
        throw LimitError("{}: {} is larger than the limit of {} MiB for text", request_.repository,
                         selection.shard_index, kMaxTextFileBytes >> 20);
      }
      cache_.prepare_for(size - bytes_in_cache(selection.shard_index));
      fetch_file(selection.shard_index, [](uint64_t /*size*/) {});  // before the total is known
      add_indexed_shards(selection, cache_.snapshot(commit_) / selection.shard_index, listing_, request_);
    }
    fetch_files(selection.paths);
    // Last, so that a download that fails leaves the commit that was in use.
    cache_.set_main_commit(commit_);
    return path_to_open(cache_, commit_, selection);
  }

 private:
  uint64_t bytes_in_cache(const std::string& path) const {
    const RemoteFile& file = listing_.at(path);
    if (cache_.has_file(commit_, path, file) || cache_.has_blob(file)) return file.size;
    std::error_code missing;
    const uint64_t size = std::filesystem::file_size(PartialBlob::path_for(cache_.blob(file)), missing);
    return missing || size > file.size ? 0 : size;
  }

  // Files that are left alone may have any name, such as the "Icon\r" of macOS.
  void check_wanted(const std::string& path, uint64_t total) const {
    if (std::ranges::any_of(path, [](unsigned char byte) { return byte < ' ' || byte == 0x7F; }))
      throw FormatError("{}: the file name {} has a control character", request_.repository, quote(path));
    if (total > kMaxRemoteFileBytes) {
      throw LimitError("{}: the model's files are larger than the limit of {} bytes", request_.repository,
                       kMaxRemoteFileBytes);
    }
  }

  void fetch_files(const std::vector<std::string>& paths) {
    std::vector<uint64_t> counted;  // each file's share of `done`
    uint64_t done = 0;
    uint64_t total = 0;
    for (const std::string& path : paths) {
      done += counted.emplace_back(bytes_in_cache(path));
      total += listing_.at(path).size;
      check_wanted(path, total);
    }
    cache_.prepare_for(total - done);
    const bool is_shown = done < total;
    if (is_shown) observer_.start(request_.repository, done, total);
    for (size_t i = 0; i < paths.size(); ++i) {
      const auto count = [&](uint64_t size) {
        done = done - std::exchange(counted[i], size) + size;
        if (is_shown) observer_.advance(done);
      };
      fetch_file(paths[i], count);
      count(listing_.at(paths[i]).size);
    }
  }

  void fetch_file(const std::string& path, const std::function<void(uint64_t size)>& on_size) {
    const RemoteFile& file = listing_.at(path);
    if (cache_.has_file(commit_, path, file)) return;
    const FileDescriptor lock = cache_.lock(file, [&] {
      observer_.note(
          fmt::format("{}: waiting for another program that downloads {}", request_.repository, quote(path)));
    });
    if (cache_.has_file(commit_, path, file)) return;
    if (!cache_.has_blob(file)) fetch_blob(path, file, on_size);
    cache_.link(commit_, path, file);
  }

  void fetch_blob(const std::string& path, const RemoteFile& file,
                  const std::function<void(uint64_t)>& on_size) {
    PartialBlob blob(cache_.blob(file), file);
    const auto attempt = [&] {
      hub_.download(commit_, path, blob, [&] { on_size(blob.size()); });
      return blob.commit();
    };
    if (attempt()) return;
    // The damage may be in what an earlier run left, or have happened on the way.
    observer_.note(
        fmt::format("{}: {}: the checksum is wrong; starting again", request_.repository, quote(path)));
    if (attempt()) return;
    throw IoError("{}: {} arrived twice with a checksum other than {}, and was discarded",
                  request_.repository, quote(path), file.hash());
  }

  const ModelRequest& request_;
  const RepositoryCache& cache_;
  Observer& observer_;
  Hub hub_;
  std::string commit_;
  Listing listing_;
};

// `reason` says why the hub cannot be asked.
std::string make_do_with_cache(const RepositoryCache& cache, const ModelRequest& request,
                               const std::string& reason) {
  const std::optional<std::string> path = find_usable_model(cache, request);
  if (!path) throw IoError("{}", reason);
  log(LogLevel::kWarning, fmt::format("{}; using {}", reason, *path));
  return *path;
}

}  // namespace

std::string fetch_model(const ModelRequest& request, const HubSettings& settings, Observer& observer) {
  const RepositoryCache cache(settings.cache, request.repository);
  if (std::optional<std::string> path = find_complete_model(cache, request)) return *path;
  if (settings.offline) {
    const std::string& choice = request.file.empty() ? request.tag : request.file;
    return make_do_with_cache(
        cache, request,
        fmt::format(
            "{}: {} has no copy{} that is known to be complete, and --offline or HF_HUB_OFFLINE is set",
            request.repository, settings.cache.string(), choice.empty() ? "" : " of " + quote(choice)));
  }
  ModelDownload download(request, settings, cache, observer);
  try {
    download.ask_for_listing();
  } catch (const Error& error) {
    return make_do_with_cache(cache, request, error.what());
  }
  return download.fetch();
}

std::string fetch_projector(const ModelRequest& request, const HubSettings& settings, Observer& observer) {
  const RepositoryCache cache(settings.cache, request.repository);
  const std::optional<std::string> commit = cache.main_commit();
  if (!commit) return {};
  const std::optional<Listing> saved = cache.saved_listing(*commit);
  try {
    const std::string file = select_projector(saved ? *saved : cache.snapshot_listing(*commit), request);
    return file.empty() ? file
                        : fetch_model({.repository = request.repository, .file = file}, settings, observer);
  } catch (const Error& error) {
    log(LogLevel::kWarning, fmt::format("the model will read no pictures: {}", error.what()));
    return {};
  }
}

}  // namespace suri::download
