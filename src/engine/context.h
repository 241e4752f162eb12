#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "cache/prefix_index.h"
#include "engine/adapters.h"
#include "engine/loaded_model.h"
#include "engine/step_arrays.h"
#include "engine/tile_reader.h"
#include "graph/work.h"

namespace suri {

// Tokens for one sequence.
struct Input {
  Sequence* sequence = nullptr;
  std::span<const Token> tokens;
  RowSpan outputs;                     // those of the tokens that need a row of output
  std::span<const int32_t> positions;  // by default they follow the sequence's last one
  std::span<const int> segments;       // for a model that tells the texts of a pair apart
  const AdapterMix* adapters = nullptr;

  // Only for `run_step`.
  const TileReader* pictures = nullptr;  // if the text has any
  int drafts = 0;  // the last tokens that are only guesses; with any, the caller must settle the sequence
};

inline RowSpan last_of(std::span<const Token> tokens) {
  return {std::max(static_cast<int>(tokens.size()) - 1, 0), static_cast<int>(tokens.size())};
}
inline RowSpan all_of(std::span<const Token> tokens) { return {0, static_cast<int>(tokens.size())}; }

size_t output_rows(std::span<const Input> inputs);

// Bytes that sequences, snapshots and cached texts hold.
struct CacheUsage {
  size_t rows = 0;  // of the layers that keep all theirs
  size_t windows = 0;
  size_t recurrent = 0;

  size_t total() const { return rows + windows + recurrent; }
};

// A model loaded on a back end, with its pools of state: the level for callers who write their own loop.
// One thread at a time may use it. The model must outlive it, and it must outlive its sequences.
class Context final : public StateCopier {
 public:
  // Contexts that share a back end share its threads, and must take turns.
  Context(const Model& model, const ContextOptions& options,
          const std::shared_ptr<Backend>& backend = nullptr);

  const Model& model() const { return model_; }
  const ContextPlan& plan() const { return plan_; }
  std::string backend_name() const { return backend_->name(); }
  int threads() const { return threads_; }
  int max_length() const { return plan_.capacity.context; }  // of one sequence

  CacheUsage usage() const;

  Sequence new_sequence() { return Sequence(pools_); }

  // Floats in a row of the pass's output. Throws UnsupportedError if the model has no such pass.
  int output_width(PassId pass) const;

  // Whether the pass is an encoder's: it reads each input in one piece, and appends nothing to the sequence.
  bool reads_whole(PassId pass) const {
    return model_.bidirectional && !(pass == PassId::kLogits && model_.decoder_start);
  }

  // Appends each input to its sequence, in as few steps as can be, and writes the rows of output in order.
  // With kSource, the tokens become the source of an empty sequence. Bad arguments and a lack of room throw
  // before anything has changed.
  void decode(std::span<const Input> inputs, PassId pass, std::span<float> output);
  void decode(const Input& input, PassId pass, std::span<float> output) { decode({&input, 1}, pass, output); }

  // These throw for a token that the model does not have, and for what belongs to another context.
  void check_tokens(std::span<const Token> tokens) const;
  void check_sequence(const Sequence* sequence) const;
  void check_adapters(const AdapterMix& adapters) const;

  // The rest is for the other parts of the engine.

  const ContextOptions& options() const { return options_; }
  const std::shared_ptr<Backend>& backend() const { return backend_; }
  Pools& pools() { return pools_; }
  PrefixIndex& cached() { return cached_; }
  Executor& executor() { return *executor_; }
  const Executor& executor() const { return *executor_; }

  // Null if it reads no pictures. Any thread may ask.
  std::shared_ptr<LoadedVision> vision() const;
  void set_vision(std::shared_ptr<const Vision> vision, bool on_cpu = false);

  PrefixQuery query_for(std::span<const Token> prompt, uint64_t adapters = 0) const {
    return model_.decoder_start ? PrefixQuery{prompt, {}, adapters} : PrefixQuery{{}, prompt, adapters};
  }

  // What one step with these inputs would take from the pools.
  Demand demand(std::span<const Input> inputs, PassId pass) const;

  // One step, for which there is room, and whose inputs are known to be good. False if it was abandoned.
  bool run_step(std::span<const Input> inputs, PassId pass, std::span<float> output,
                const std::function<bool()>& is_abandoned = {});

  void copy_page(int group, PageId from, PageId to) override { executor_->copy_page(group, from, to); }
  void copy_slot(SlotId from, SlotId to) override { executor_->copy_slot(from, to); }

 private:
  Context(const Model& model, const ContextOptions& options, LoadedModel loaded);

  void check_input(const Input& input, PassId pass) const;
  void require_room(std::span<const Input> inputs, PassId pass, bool in_one_step);
  void add_range(const Input& input, PassId pass);
  void place_pictures(const TileReader& pictures, const Range& range);

  const Model& model_;
  int threads_;
  ContextOptions options_;
  std::shared_ptr<Backend> backend_;
  ContextPlan plan_;
  std::unique_ptr<Executor> executor_;
  mutable std::mutex vision_mutex_;
  std::shared_ptr<LoadedVision> vision_;
  Pools pools_;
  PrefixIndex cached_;
  StepArrays step_;
  std::vector<Input> pieces_;
};

}  // namespace suri
