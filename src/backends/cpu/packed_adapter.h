#pragma once

#include <vector>

#include "backends/cpu/kernel_table.h"
#include "base/memory_region.h"
#include "graph/adapter.h"
#include "graph/program.h"

namespace suri::cpu {

// A LowRankChange as the kernels read it.
struct PackedChange {
  LowRankKernel kernel{};
  int rank = 0;
  int columns = 0;
  size_t value_bytes = 0;
  std::vector<float> gains;  // up to a whole group
  std::byte* down = nullptr;
  std::byte* up = nullptr;  // [panel][rank][kPanelRows]

  int groups() const { return divide_up(rank, kLowRankGroup); }
  size_t group_bytes() const { return value_bytes * kLowRankGroup * round_up(columns, kLowRankRun); }
  size_t panel_bytes() const { return value_bytes * kPanelRows * rank; }
};

// An adapter brings the scratch for its own narrow rows, so a step can have any number of any rank.
class PackedAdapter final : public LoadedAdapter {
 public:
  // `slots` is the most narrow rows that a stage needs at once.
  PackedAdapter(AdapterWeights weights, const Program& program, const KernelTable& kernels, int slots);

  bool changes(WeightId matrix) const { return !products_[matrix].empty(); }

  // Each is null if the adapter has none.
  const PackedChange* product(WeightId matrix, int part) const {
    return changes(matrix) && products_[matrix][part].rank > 0 ? &products_[matrix][part] : nullptr;
  }
  const LowRankChange* table(WeightId id) const;
  const std::vector<float>* direction(int layer) const;

  float* narrow_row(int slot) const {
    return reinterpret_cast<float*>(scratch_.data()) + slot * slot_floats_;
  }

 private:
  std::vector<std::vector<PackedChange>> products_;  // [weight][part]
  std::vector<LowRankChange> tables_;
  std::map<int, std::vector<float>> directions_;
  ptrdiff_t slot_floats_ = 0;
  MemoryRegion memory_;
  MemoryRegion scratch_;
};

}  // namespace suri::cpu
