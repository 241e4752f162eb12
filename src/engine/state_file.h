#pragma once

#include <string>

#include "base/lazy.h"
#include "engine/context.h"
#include "engine/model_digest.h"

namespace suri {

class AtomicFile;

// What a state file holds, as far as its start tells.
struct StateSummary {
  std::vector<Token> tokens;       // those that may be reused
  std::vector<int> resume_points;  // its length, and those of its snapshots
  uint64_t adapters = 0;
};

// Reads only the file's start, and so does not vouch for the rest.
StateSummary summarise_state(const std::string& path);

// Saves sequences to files, and restores them into whatever pages are free. docs/state-files.md has the
// format.
class StateFiles {
 public:
  explicit StateFiles(Context& context) : context_(context) {}

  // Works out the model's digest, which takes as long as reading its file. Any thread may do so beforehand.
  const Digest& learn_model();

  // Returns the number of tokens saved, those of an encoder included.
  int save(const Sequence& sequence, const std::string& path);

  // The same without the commit. It asks `goes_on(bytes so far)` after each MiB, and gives nothing if
  // refused.
  std::optional<StateSummary> write(const Sequence& sequence, AtomicFile& file,
                                    const std::function<bool(uint64_t)>& goes_on);

  // The whole file is checked before anything changes. Snapshots are restored as far as there is room.
  Sequence load(const std::string& path);

 private:
  Context& context_;
  Lazy<Digest> digest_;
};

}  // namespace suri
