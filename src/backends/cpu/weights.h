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
  std::byte* data = nullptr;

  std::byte* panel(int index, int expert = 0) const {
    return data + (ptrdiff_t{expert} * panels + index) * panel_bytes;
  }
};

// A program's weights in one block of memory. Constructing only lays them out; `load` reads them.
class Weights {
 public:
  Weights(const Program& program, const KernelTable& kernels, const WeightOptions& options);

  size_t bytes() const { return bytes_; }
  void load(ThreadPool& threads);

  const Matrix& matrix(WeightId id) const { return entries_[id].matrix; }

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
  enum class Form { kInFile, kFloats, kTransposed, kByDistance, kPanels };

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
  void load_panel(WeightId id, int index, std::vector<std::byte>& rows) const;

  const Program& program_;
  WeightOptions options_;
  std::vector<Entry> entries_;
  int tasks_ = 0;
  size_t bytes_ = 0;
  MemoryRegion memory_;
};

}  // namespace suri::cpu
