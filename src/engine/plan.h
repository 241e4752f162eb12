#pragma once

#include <exception>
#include <memory>
#include <optional>
#include <string>

#include "engine/gpu_options.h"
#include "engine/speculation/options.h"
#include "graph/backend.h"
#include "models/model.h"

namespace suri {

class Vision;

inline constexpr int kMaxStepTokens = 8192;
inline constexpr int kMaxParallel = 4096;
inline constexpr int kUsualParallel = 8;  // where requests may come from anywhere

// A step of an encoder takes at most this many texts, each of which may leave most of a page empty.
inline constexpr int kEncoderTexts = 16;

class Messenger;

struct RankOptions {
  std::vector<uint64_t> memory;          // bytes that each may use; empty for one process
  std::shared_ptr<Messenger> messenger;  // null if they are only planned
};

struct ContextOptions {
  int size = 0;  // tokens that all sequences hold together; 0 for the trained length, or the most that fits
  int step_tokens = 512;
  int parallel = 1;                      // sequences that are read or written at the same time
  std::optional<size_t> snapshot_bytes;  // by default, enough for a few in each sequence, and at most 2 GiB
  int threads = 0;                       // 0 for one on each core that the process may use
  std::string backend = "cpu";           // or "reference"
  TensorType key_type = TensorType::kF16;
  TensorType value_type = TensorType::kF16;
  WeightOptions weights;
  // No scheduler makes room, so each sequence gets two spare pages. It may also outgrow the trained length,
  // since its caller can move or divide its positions.
  bool is_for_own_loop = false;
  GpuOptions gpu;
  RankOptions ranks;
  SpeculationOptions speculation;        // only an Engine drafts
  std::shared_ptr<const Vision> vision;  // with it, prompts may hold pictures
};

struct DiskCacheOptions {
  std::string folder;  // empty for none
  uint64_t most_bytes = uint64_t{8} << 30;
};

// How large everything is. Pages and slots take memory only once they are used.
struct ContextPlan {
  Capacity capacity;
  WeightOptions weights;
  int size = 0;
  bool cut_to_fit = false;  // the size was left to us, and the trained length did not fit
  int step_tokens = 0;
  int parallel = 0;
  int snapshots = 0;
  int snapshot_interval = 0;  // tokens
  int draft_slots = 0;        // recurrent states that can be kept aside while drafts are checked

  size_t weight_bytes = 0;
  size_t streamed_bytes = 0;  // further weights, which are read from the file each time
  size_t cache_bytes = 0;
  size_t snapshot_bytes = 0;
  size_t scratch_bytes = 0;
  size_t vision_bytes = 0;         // all that the encoder of pictures takes
  size_t draft_bytes = 0;          // all that a draft model takes
  std::vector<size_t> page_bytes;  // one page of each group
  size_t slot_bytes = 0;
  std::vector<GpuShare> gpus;  // their parts of the above, or those of the other ranks
  size_t sent_per_token = 0;   // bytes, from one device to another

  bool fits_gpus() const;
  size_t host_bytes() const;  // the total, but for what cards hold in memory of their own
  size_t total_bytes() const {
    return weight_bytes + cache_bytes + snapshot_bytes + scratch_bytes + vision_bytes + draft_bytes;
  }
};

// The pages that the rows of a window can touch.
inline int window_pages(const Retention& retention) { return divide_up(retention.size - 1, kPageRows) + 1; }

// Tokens of a picture that must go through the model in one step.
int unsplit_tokens(const Vision& vision);
MemoryPlan plan_vision(const Vision& vision, const Backend& backend);

ContextOptions draft_context_options(const ContextOptions& target, int size);

int thread_count(const ContextOptions& options);
std::unique_ptr<Backend> make_backend(const ContextOptions& options);  // for the processor alone

// Reads no weight and allocates nothing large. A size that does not fit in `memory` bytes throws LimitError,
// naming one that does. If the weights themselves do not fit, some are left in the file.
ContextPlan plan_context(const Model& model, const Backend& backend, const ContextOptions& options,
                         uint64_t memory);

// At the size that was asked for. Without one, at the least that is worth slower weights.
ContextPlan plan_useful_context(const Model& model, const Backend& backend, const ContextOptions& options);

// For showing a plan even if it does not fit: it may be meant for another machine.
struct Forecast {
  ContextPlan plan;
  std::exception_ptr refusal;
};
Forecast forecast_context(const Model& model, const Backend& backend, const ContextOptions& options,
                          uint64_t memory);

}  // namespace suri
