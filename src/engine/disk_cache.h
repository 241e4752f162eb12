#pragma once

#include <deque>
#include <filesystem>
#include <future>

#include "engine/scheduler.h"
#include "engine/state_file.h"

namespace suri {

// Keeps long prompts as state files in a folder, for after a restart or an eviction. It is only a cache: what
// goes wrong with it is a warning. Only the scheduler's thread may call it.
class DiskCache {
 public:
  // A text is stored or loaded only if that spares at least this many tokens.
  static constexpr int kLeastGain = 256;

  // Makes the folder, and reads the model's file once more. Throws if the folder cannot be written.
  DiskCache(DiskCacheOptions options, Context& context, const Scheduler& scheduler, StateFiles& files);

  // For a request that is about to start: loads what helps it, and notes it as one to store.
  void prepare_for(const PrefixQuery& prompt);

  bool has_work() const { return !noted_.empty(); }

  // Stores one of the noted prompts. As soon as `is_wanted_elsewhere`, it leaves that for another time.
  void store_next(const std::function<bool()>& is_wanted_elsewhere);

 private:
  struct Entry {
    std::filesystem::path path;
    StateSummary text;
  };

  struct Noted {
    std::vector<Token> tokens;
    uint64_t adapters;
  };

  std::pair<Entry*, int> find_best(const PrefixQuery& prompt);
  void load_for(const PrefixQuery& prompt);
  bool store(const PrefixQuery& prompt, const std::function<bool()>& is_wanted_elsewhere);
  void finish_storing();

  DiskCacheOptions options_;
  Context& context_;
  const Scheduler& scheduler_;
  StateFiles& files_;
  std::string name_start_;  // of the files of this model and these cache types
  std::vector<Entry> entries_;
  std::deque<Noted> noted_;
  std::future<void> storing_;  // the last file is flushed to the disk on another thread
};

}  // namespace suri
