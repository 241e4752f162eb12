#pragma once

#include <set>
#include <shared_mutex>

#include "capi/adapter.h"
#include "capi/loading.h"
#include "engine/engine.h"
#include "engine/rerank_prompt.h"

namespace suri::capi {

// A prompt, and the reply as far as it has been read. It tells which cached text to save.
class Transcript {
 public:
  Transcript(std::vector<Token> prompt, uint64_t adapter_key)
      : adapters(adapter_key), tokens_(std::move(prompt)) {}

  const uint64_t adapters;

  void append(std::span<const Token> more) {
    const std::lock_guard lock(mutex_);
    tokens_.insert(tokens_.end(), more.begin(), more.end());
  }
  std::vector<Token> tokens() {
    const std::lock_guard lock(mutex_);
    return tokens_;
  }

 private:
  std::mutex mutex_;
  std::vector<Token> tokens_;
};

}  // namespace suri::capi

struct suri_engine final : suri::capi::Handle {
  suri_engine(suri_model& model, const suri_load_options* options);

  // Runs `work(engine)`, beside other callers but never beside `close`.
  template <class Work>
  auto use(Work work) {
    refuse_if_closed();  // so that a crowd of callers cannot keep `close` waiting
    const std::shared_lock lock(open_);
    refuse_if_closed();
    return work(*engine_);
  }
  void close();
  void set_vision(const std::shared_ptr<const suri::Vision>& vision, bool on_cpu);

  // Closing cancels these first, which cuts a long step short.
  void add_stream(suri::Stream& stream);
  void remove_stream(suri::Stream& stream);

  void set_latest(std::shared_ptr<suri::capi::Transcript> transcript);
  std::shared_ptr<suri::capi::Transcript> latest();

  const suri::capi::Loading loading;
  const suri::RerankPrompt rerank;
  const std::shared_ptr<suri::AdapterShelf> adapters = std::make_shared<suri::AdapterShelf>();
  std::string info;
  std::atomic<bool> has_vision = false;
  int max_length = 0;

 private:
  void refuse_if_closed() const;

  std::atomic<bool> is_closed_ = false;
  std::shared_mutex open_;
  std::mutex setting_vision_;
  std::mutex mutex_;  // for the next two
  std::set<suri::Stream*> streams_;
  std::shared_ptr<suri::capi::Transcript> latest_;
  std::optional<suri::Engine> engine_;
};
