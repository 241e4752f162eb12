#pragma once

#include <vector>

#include "base/memory_region.h"
#include "graph/backend.h"

namespace suri::cpu {

// The recurrent states. Constructing only lays them out; `reserve` maps the memory.
class SlotStore {
 public:
  SlotStore(const StateLayout& layout, const Capacity& capacity);

  size_t slot_bytes() const { return slot_bytes_; }
  size_t bytes() const { return slots_ * slot_bytes_; }
  void reserve() { memory_ = MemoryRegion(bytes(), "recurrent states"); }

  float* block(BlockId block, SlotId slot) const {
    return reinterpret_cast<float*>(memory_.data() + slot * slot_bytes_ + offsets_[block]);
  }

  void copy_slot(SlotId from, SlotId to) const;

 private:
  size_t slots_;
  size_t slot_bytes_ = 0;
  std::vector<size_t> offsets_;
  MemoryRegion memory_;
};

}  // namespace suri::cpu
