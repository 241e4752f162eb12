#include "engine/disk_cache.h"

#include <algorithm>

#include "base/atomic_file.h"
#include "base/error.h"
#include "base/folder.h"
#include "base/hash.h"
#include "base/log.h"

namespace suri {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kExtension = ".suri-prefix";
constexpr size_t kMostNoted = 16;

// Loading a token takes less than this share of the time of reading it.
constexpr int kLoadsPerRead = 32;

// For handlers, which may have caught a lack of memory.
void warn_of_cache(fmt::format_string<const char*> format, const std::exception& error) {
  try {
    log(LogLevel::kWarning, fmt::format(format, error.what()));
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the line is lost
  }
}

void make_folder(const std::string& folder) {
  std::error_code error;
  if (fs::create_directories(folder, error)) fs::permissions(folder, fs::perms::owner_all, error);
  if (error) throw IoError("{}: cannot make the cache folder: {}", folder, error.message());
}

// As many as can be listed.
std::vector<fs::path> files_in(const fs::path& folder, std::string_view start, std::string_view end) {
  std::error_code error;
  std::vector<fs::path> paths = list_folder(folder, error);
  std::erase_if(paths, [&](const fs::path& path) {
    const std::string name = path.filename();
    return !name.starts_with(start) || !name.ends_with(end);
  });
  return paths;
}

// The longest unused go first, whichever model they are of.
void keep_within(const fs::path& folder, uint64_t most_bytes) {
  std::error_code gone;
  std::vector<std::pair<fs::file_time_type, fs::path>> files;
  for (fs::path& path : files_in(folder, "", kExtension)) {
    const fs::file_time_type used = fs::last_write_time(path, gone);
    files.emplace_back(used, std::move(path));
  }
  std::ranges::sort(files, std::greater{});
  uint64_t total = 0;
  for (const auto& [used, path] : files) {
    const uint64_t bytes = fs::file_size(path, gone);
    if (!gone && (total += bytes) > most_bytes) fs::remove(path, gone);
  }
}

// A younger one may be that of another process.
void remove_unfinished_files(const fs::path& folder) {
  std::error_code gone;
  for (const fs::path& path : files_in(folder, ".suri-", ".tmp")) {
    if (fs::last_write_time(path, gone) < fs::file_time_type::clock::now() - std::chrono::minutes(10))
      fs::remove(path, gone);
  }
}

// A damaged file is removed. One of a later version, or that does not fit now, is left to the budget.
template <class Work>
bool try_file(const fs::path& path, Work work) {
  std::error_code gone;
  try {
    work();
    return true;
  } catch (const FormatError& error) {
    warn_of_cache("{}; it is removed from the cache", error);
    fs::remove(path, gone);
  } catch (const std::exception& error) {
    if (fs::exists(path, gone)) warn_of_cache("the cache's file is not used: {}", error);
  }
  return false;
}

}  // namespace

DiskCache::DiskCache(DiskCacheOptions options, Context& context, const Scheduler& scheduler,
                     StateFiles& files)
    : options_(std::move(options)), context_(context), scheduler_(scheduler), files_(files) {
  if (context.model().bidirectional)
    throw UnsupportedError("{}: an encoder has no prefixes to keep in a cache folder", context.model().path);
  make_folder(options_.folder);
  const AtomicFile probe(in_folder(options_.folder, "any file"));

  const Capacity& capacity = context.plan().capacity;
  name_start_ = fmt::format("{:016x}-{}-{}-", files.learn_model()[0], type_info(capacity.key_type).name,
                            type_info(capacity.value_type).name);
  remove_unfinished_files(options_.folder);
  keep_within(options_.folder, options_.most_bytes);
  for (const fs::path& path : files_in(options_.folder, name_start_, kExtension)) {
    try_file(path, [&] { entries_.push_back({path, summarise_state(path)}); });
  }
}

// With the number of tokens that it spares.
std::pair<DiskCache::Entry*, int> DiskCache::find_best(const PrefixQuery& prompt) {
  std::pair<Entry*, int> best;
  for (Entry& entry : entries_) {
    if (entry.text.adapters != prompt.adapters || std::ssize(entry.text.tokens) > context_.max_length())
      continue;
    const int common = common_prefix(entry.text.tokens, prompt.tokens);
    int spared = context_.pools().needs_snapshots() ? 0 : common;
    for (const int length : entry.text.resume_points)
      spared = std::max(spared, length <= common ? length : 0);
    if (spared > best.second && spared >= std::ssize(entry.text.tokens) / kLoadsPerRead)
      best = {&entry, spared};
  }
  return best;
}

void DiskCache::prepare_for(const PrefixQuery& prompt) {
  const std::span<const Token> tokens = prompt.tokens;
  if (std::ssize(tokens) < kLeastGain) return;
  load_for({.tokens = tokens.first(tokens.size() - 1), .adapters = prompt.adapters});
  if (noted_.size() == kMostNoted) noted_.pop_front();
  noted_.push_back({{tokens.begin(), tokens.end()}, prompt.adapters});
}

void DiskCache::load_for(const PrefixQuery& prompt) {
  const int held = scheduler_.find_prefix(prompt).resume;
  while (true) {
    const auto [entry, spared] = find_best(prompt);
    if (entry == nullptr) return;
    std::error_code gone;
    const fs::path path = entry->path;
    fs::last_write_time(path, fs::file_time_type::clock::now(), gone);
    if (spared < held + kLeastGain - 1) return;
    finish_storing();

    const bool is_sound = try_file(path, [&] {
      try {
        context_.cached().insert(files_.load(path));
      } catch (const LimitError&) {  // NOLINT(bugprone-empty-catch): running requests have the room
      }
    });
    if (is_sound) return;
    std::erase_if(entries_, [&](const Entry& known) { return known.path == path; });
  }
}

void DiskCache::store_next(const std::function<bool()>& is_wanted_elsewhere) {
  try {
    if (!store({.tokens = noted_.back().tokens, .adapters = noted_.back().adapters}, is_wanted_elsewhere))
      return;
  } catch (const std::exception& error) {
    warn_of_cache("a prompt is not kept in the cache folder: {}", error);
  }
  noted_.pop_back();
}

bool DiskCache::store(const PrefixQuery& prompt, const std::function<bool()>& is_wanted_elsewhere) {
  if (storing_.valid() && storing_.wait_for(std::chrono::milliseconds(2)) != std::future_status::ready)
    return false;
  std::erase_if(entries_, [](const Entry& entry) {
    std::error_code gone;
    return !fs::exists(entry.path, gone);
  });
  // A conversation is written again only as it grows by a quarter, so all its files add up to a few of the
  // last.
  const int held = scheduler_.find_prefix(prompt).resume;
  const int stored = find_best(prompt).second;
  if (held < stored + std::max(kLeastGain - 1, stored / 4)) return true;

  const Sequence sequence = scheduler_.fork_longest(prompt);
  const std::span<const Token> tokens = sequence.tokens();
  const fs::path path =
      in_folder(options_.folder,
                fmt::format("{}{:016x}{}", name_start_,
                            hash_bytes(tokens.data(), tokens.size_bytes()) ^ prompt.adapters, kExtension));
  make_folder(options_.folder);  // someone may have cleared it
  auto file = std::make_unique<AtomicFile>(path);
  const std::optional<StateSummary> text = files_.write(sequence, *file, [&](uint64_t bytes) {
    if (bytes > options_.most_bytes)
      throw LimitError("its {} tokens take more than the folder's {} MiB", tokens.size(),
                       options_.most_bytes >> 20);
    return !is_wanted_elsewhere();
  });
  if (!text) return false;
  entries_.push_back({path, *text});
  storing_ = std::async(std::launch::async, [file = std::move(file), options = options_] {
    try {
      file->commit();
      keep_within(options.folder, options.most_bytes);
    } catch (const std::exception& error) {
      warn_of_cache("a prompt is not kept in the cache folder: {}", error);
    }
  });
  return true;
}

void DiskCache::finish_storing() {
  if (storing_.valid()) storing_.get();
}

}  // namespace suri
