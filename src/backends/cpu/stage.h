#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <vector>

#include "backends/cpu/page_store.h"
#include "backends/cpu/slot_store.h"
#include "backends/cpu/weights.h"
#include "graph/scratch_planner.h"

namespace suri::cpu {

using BufferId = int;

// Everything that a stage works on during one step.
struct Frame {
  const Step& step;
  const KernelTable& kernels;
  const Weights& weights;
  const PageStore& pages;
  const SlotStore& slots;
  ThreadPool& threads;
  std::span<std::byte* const> buffers;
  std::byte* workspaces;
  size_t workspace_bytes;
  // For each token, or empty if none has any. Neighbours with equal adapters have the same span.
  std::span<const std::span<const ScaledAdapter>> adapters;

  template <class T = std::byte>
  T* buffer(BufferId id) const {
    return reinterpret_cast<T*>(buffers[id]);
  }

  std::byte* workspace(int thread) const { return workspaces + thread * workspace_bytes; }
};

// A buffer of float rows.
struct Rows {
  BufferId buffer = kAbsent;
  int width = 0;

  float* at(const Frame& frame, int row) const {
    return frame.buffer<float>(buffer) + ptrdiff_t{row} * width;
  }
};

// Rows in the form that a matrix kernel reads. Slabs lie as [slab][row], so that a tile reads one stream.
struct MatrixInput {
  InputForm form = InputForm::kFloats;
  BufferId buffer = kAbsent;
  int width = 0;
  int parts = 1;  // with 2, each row is followed by what its rounding left over

  size_t slab_bytes() const { return form == InputForm::kSlab32 ? sizeof(Slab32) : sizeof(Slab256); }
  size_t slab_stride(int rows) const { return rows * parts * slab_bytes(); }
  size_t bytes(int rows) const { return divide_up(width, kSlabValues) * slab_stride(rows); }

  // `index` counts parts.
  std::byte* at(const Frame& frame, int index) const {
    return frame.buffer(buffer) + index * (form == InputForm::kFloats ? sizeof(float) * width : slab_bytes());
  }

  // Fills one of `rows` rows, unless they are floats and so are there already. Two parts need a row of
  // `spare`.
  void quantize(const Frame& frame, const float* source, int row, int rows, float* spare = nullptr) const {
    if (form == InputForm::kFloats) return;
    const auto kernel = form == InputForm::kSlab32 ? frame.kernels.quantize32 : frame.kernels.quantize256;
    kernel(source, width, at(frame, row * parts), slab_stride(rows), parts == 2 ? spare : nullptr);
    if (parts == 2) kernel(spare, width, at(frame, row * parts + 1), slab_stride(rows), nullptr);
  }
};

// One or more ops that run between two barriers of the threads.
class Stage {
 public:
  virtual ~Stage() = default;
  virtual void run(const Frame& frame) const = 0;

  std::string name;  // in a profile
};

// A pass as stages, with the buffers that they use. The first buffers are the pass's values, by ValueId.
struct Schedule {
  std::vector<std::unique_ptr<Stage>> stages;
  std::vector<Lifetime> buffers;
  size_t workspace_bytes = 0;  // for each thread
  int adapter_slots = 0;       // the most narrow rows that a stage keeps in an adapter
};

// What a stage is told as it is made, and where it declares its needs.
class StageContext {
 public:
  StageContext(const Program& compiled, const Weights& packed, const Capacity& most, int thread_count,
               Schedule& schedule)
      : program(compiled), weights(packed), capacity(most), threads(thread_count), schedule_(schedule) {}

  // A buffer that lives for this stage, and for as long as later ones `use` it.
  BufferId add_buffer(size_t bytes) {
    schedule_.buffers.push_back({bytes, stage_, stage_});
    return static_cast<BufferId>(schedule_.buffers.size() - 1);
  }

  void use(BufferId id) {
    Lifetime& lifetime = schedule_.buffers[id];
    lifetime.first = std::min(lifetime.first, stage_);
    lifetime.last = stage_;
  }

  void need_workspace(size_t bytes) {
    schedule_.workspace_bytes = std::max(schedule_.workspace_bytes, round_up(bytes, kScratchAlignment));
  }

  void need_slots(int count) { schedule_.adapter_slots = std::max(schedule_.adapter_slots, count); }

  void begin_stage() { ++stage_; }

  const Program& program;
  const Weights& weights;
  const Capacity& capacity;
  const int threads;
  InputTallies* tallies = nullptr;  // to keep, if any

 private:
  Schedule& schedule_;
  int stage_ = -1;
};

}  // namespace suri::cpu
