#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "graph/adapter.h"
#include "graph/step.h"

namespace suri {

struct WeightOptions {
  bool use_file = true;     // leave the tables that are only looked up in their file
  bool lock = false;        // keep the weights out of swap
  bool interleave = false;  // spread the weights over all memory nodes
  // Matrices past this many bytes stay in the file, and are read each time that they are used.
  size_t resident_bytes = SIZE_MAX;
  bool tally_inputs = false;                 // keep an InputTally for each matrix
  std::function<void(float done)> progress;  // on the loading thread; it may throw to stop the work
};

// The most that an executor must hold.
struct Capacity {
  int tokens = 0;          // in one step
  int context = 0;         // rows of one sequence
  std::vector<int> pages;  // for each group
  int slots = 0;
  TensorType key_type = TensorType::kF16;
  TensorType value_type = TensorType::kF16;
};

// In bytes.
struct GpuShare {
  std::string name;
  int layers = 0;  // with the output as one
  size_t weights = 0;
  size_t cache = 0;
  size_t scratch = 0;
  size_t others = 0;           // for an encoder of pictures or a draft model
  uint64_t room = 0;           // that may be used
  bool shares_memory = false;  // with the processor

  size_t total() const { return weights + cache + scratch + others; }
};

// What is left of `total` bytes for the machine's own memory.
inline size_t bytes_on_host(size_t total, const std::vector<GpuShare>& gpus) {
  for (const GpuShare& gpu : gpus) total -= gpu.shares_memory ? 0 : gpu.total();
  return total;
}

// In bytes.
struct MemoryPlan {
  size_t weights = 0;
  size_t streamed = 0;  // of further weights, which stay in the file
  size_t cache = 0;     // all the pages and slots
  size_t scratch = 0;
  std::vector<size_t> page_bytes;  // one page of each group
  size_t slot_bytes = 0;
  std::vector<GpuShare> gpus;  // the parts of all that which GPUs or other ranks hold
  size_t sent_per_token = 0;   // from one device to another

  size_t total() const { return weights + cache + scratch; }
};

// Throws UnsupportedError for a type that no back end's cache can hold.
void check_cache_types(const Capacity& capacity);

// One head of a row as every back end hands it over: its values in `type`, with zeros up to a whole block.
inline size_t stored_head_bytes(TensorType type, int size) {
  return row_bytes(type, round_up(size, type_info(type).block_size));
}

// A whole row: the keys of each head, then the values of each head.
inline size_t stored_row_bytes(const RowState& rows, TensorType key_type, TensorType value_type) {
  return rows.heads *
         (stored_head_bytes(key_type, rows.key_size) + stored_head_bytes(value_type, rows.value_size));
}

// The most that a device does in a second.
struct DeviceLimits {
  double bytes = 0;  // read from its memory
  double byte_products = 0;
  double float_products = 0;
};

// What a matrix has been multiplied by, apart for each of its experts or heads.
struct InputTally {
  std::vector<double> squares;  // [experts][columns]: the sum over the rows of input
  std::vector<int64_t> counts;  // [experts]: of those rows
};

using InputTallies = std::map<WeightId, InputTally>;

// Seconds, by the name of a kind of work.
using Profile = std::map<std::string, double>;

// A program on a device, with its weights, state and scratch. One thread at a time may call it.
class Executor {
 public:
  virtual ~Executor() = default;

  // Writes a row of the pass's width to `output` for each of the step's outputs. Allocates nothing.
  virtual void run(const Step& step, std::span<float> output) = 0;

  // A step without output may still be under way on other machines, behind which all later calls take their
  // turn.
  virtual void wait() {}

  // Unlike the rest, any thread may call this at any time. The adapter must fit the program.
  virtual std::unique_ptr<LoadedAdapter> load_adapter(AdapterWeights weights) const = 0;

  // From now on, `run` adds its times to `profile`, unless that is null.
  virtual void set_profile(Profile* profile) = 0;

  // Takes a fraction of a second.
  virtual std::optional<DeviceLimits> measure_limits() { return std::nullopt; }

  // Null unless they were asked for, and the back end can keep them.
  virtual const InputTallies* input_tallies() const { return nullptr; }

  virtual void copy_page(int group, PageId from, PageId to) = 0;

  // Whole rows of a page, from its row `first`, each of `stored_row_bytes`. Nothing is rounded either way.
  virtual void read_rows(StateId state, PageId page, int first, std::span<std::byte> rows) = 0;
  virtual void write_rows(StateId state, PageId page, int first, std::span<const std::byte> rows) = 0;

  // From kNoSlot, it fills the slot with zeros.
  virtual void copy_slot(SlotId from, SlotId to) = 0;

  // A whole block, laid out as its op defines.
  virtual void read_block(BlockId block, SlotId slot, std::span<float> values) = 0;
  virtual void write_block(BlockId block, SlotId slot, std::span<const float> values) = 0;
};

class Backend {
 public:
  virtual ~Backend() = default;

  // Such as "cpu (avx2)".
  virtual std::string name() const = 0;

  // What `load` would take, found without allocating it or reading a weight.
  virtual MemoryPlan plan(const Program& program, const Capacity& capacity,
                          const WeightOptions& options) const = 0;

  // The program must outlive the executor. The executors of one back end must not run at the same time.
  virtual std::unique_ptr<Executor> load(const Program& program, const Capacity& capacity,
                                         const WeightOptions& options) const = 0;
};

}  // namespace suri
