#pragma once

#include <vector>

#include "backends/cpu/kernel_table.h"
#include "base/memory_region.h"
#include "base/thread_pool.h"
#include "graph/backend.h"

namespace suri::cpu {

// A matrix, or one for each expert, in panels. The last panel of each is padded with rows of zeros.
struct Matrix {
  MatrixKernel kernel;
  int columns = 0;
  int rows = 0;    // of one expert
  int panels = 0;  // of one expert
  size_t panel_bytes = 0;
  std::byte* data = nullptr;  // null if it stays in the file

  std::byte* panel(int index, int expert = 0) const {
    return data + (ptrdiff_t{expert} * panels + index) * panel_bytes;
  }
};

// A program's weights in one block of memory. Constructing only lays them out; `load` reads them.
class Weights {
 public:
  Weights(const Program& program, const KernelTable& kernels, const WeightOptions& options, int threads);

  size_t bytes() const { return bytes_; }
  size_t streamed_bytes() const { return streamed_bytes_; }
  void load(ThreadPool& threads);
  std::span<const std::byte> memory() const { return {memory_.data(), staging_offset_}; }

  const Matrix& matrix(WeightId id) const { return entries_[id].matrix; }

  // A panel that stays in the file is read and packed into the thread's own memory, as at load.
  const std::byte* panel(WeightId id, int index, int expert, int thread) const {
    return matrix(id).data != nullptr ? matrix(id).panel(index, expert)
                                      : stream_panel(id, index, expert, thread);
  }

  // Null for kAbsent. The taps of a convolution lie as [size][channels].
  const float* vector(WeightId id) const {
    return id == kAbsent ? nullptr : reinterpret_cast<const float*>(memory_.data() + entries_[id].offset);
  }

  // Points to distance 0 in a head's table of a relative bias.
  const float* bias_by_distance(WeightId id, ptrdiff_t head) const {
    return vector(id) + (2 * head + 1) * entries_[id].bias_reach();
  }

  // Decodes a row of a table. `workspace` holds the row as stored.
  void look_up(WeightId id, int64_t row, float* target, std::byte* workspace) const;

 private:
  enum class Form { kInFile, kFloats, kTransposed, kByDistance, kPanels, kStreamed };

  struct Entry {
    Form form = Form::kInFile;
    size_t offset = 0;
    int first_task = 0;  // of those that `load` runs: one for each vector and each panel
    Matrix matrix;
    op::RelativeBias bias;  // of kByDistance

    int bias_reach() const { return bias.max_distance + kBiasPadding; }
  };

  void note_uses(const Op& op);
  void load_floats(WeightId id) const;
  void choose_streamed();
  void read_panel(WeightId id, int index, int expert, std::byte* rows, std::byte* panel) const;
  const std::byte* stream_panel(WeightId id, int index, int expert, int thread) const;

  const Program& program_;
  WeightOptions options_;
  std::vector<Entry> entries_;
  int tasks_ = 0;
  size_t bytes_ = 0;
  size_t streamed_bytes_ = 0;
  size_t staging_offset_ = 0;
  size_t staging_bytes_ = 0;  // of the largest streamed panel; each thread has two
  MemoryRegion memory_;
};

}  // namespace suri::cpu
