#pragma once

#include <functional>
#include <memory>

#include "engine/context.h"
#include "engine/scheduler_stats.h"
#include "engine/stream.h"
#include "text/tokenizer.h"

namespace suri {

// Serves requests from any number of threads, batching them on a thread of its own. The model and the
// tokenizer must outlive it. Destroying it cancels the requests that are left.
class Engine {
 public:
  Engine(const Model& model, const Tokenizer& tokenizer, const ContextOptions& options);
  ~Engine();

  // Both throw at once for a request that could never be served.
  Stream generate(Request request);
  Stream embed(EmbeddingRequest request);

  // Writes the state that is held for a prompt, and for the reply that followed it, to a file.
  // Returns the number of tokens saved.
  int save_state(const std::string& path, std::span<const Token> prompt);

  // Adds a saved text to the cache, and returns its tokens. A file that is refused changes nothing.
  std::vector<Token> load_state(const std::string& path);

  void clear_cache();
  SchedulerStats stats();

  // Only what never changes may be read, such as the plan.
  const Context& context() const;

 private:
  struct Worker;
  std::unique_ptr<Worker> worker_;
};

}  // namespace suri
