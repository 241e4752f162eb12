#pragma once

#include <functional>
#include <memory>

#include "engine/context.h"
#include "engine/scheduler_stats.h"
#include "engine/stream.h"
#include "text/tokenizer.h"

namespace suri {

struct SaveOptions {
  int most_tokens = INT_MAX;
  bool may_be_empty = false;  // or it is an error if nothing of the prompt is held
  uint64_t adapters = 0;      // the key of the mix that the prompt was read with
};

// Serves requests from any number of threads, batching them on a thread of its own. The model and the
// tokenizer must outlive it. Destroying it cancels the requests that are left.
class Engine {
 public:
  Engine(const Model& model, const Tokenizer& tokenizer, const ContextOptions& options,
         const DiskCacheOptions& disk = {});
  ~Engine();

  // Both throw at once for a request that could never be served.
  Stream generate(Request request);
  Stream embed(EmbeddingRequest request);

  // Null if it reads no pictures. Requests that it has taken keep the encoder that they came with.
  std::shared_ptr<const Vision> vision() const;
  // Waits for the step that is running. Unless `on_cpu`, it goes where the placement put encoders.
  void set_vision(std::shared_ptr<const Vision> vision, bool on_cpu = false);

  // Writes the state that is held for a prompt, and for the reply that followed it, to a file.
  // Returns the number of tokens saved.
  int save_state(const std::string& path, std::span<const Token> prompt, const SaveOptions& options = {});

  // Adds a saved text to the cache, and returns its tokens. A file that is refused changes nothing.
  std::vector<Token> load_state(const std::string& path);

  // Drops the cached texts that hold this prompt, or a start of it. Returns the tokens of the longest.
  int forget(std::span<const Token> prompt);
  void clear_cache();

  SchedulerStats stats();               // waits for the step that is running
  SchedulerStats recent_stats() const;  // as they were after the last one

  // Only what never changes may be read, such as the plan.
  const Context& context() const;

 private:
  struct Worker;
  std::unique_ptr<Worker> worker_;
};

}  // namespace suri
