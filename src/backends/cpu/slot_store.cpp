#include "backends/cpu/slot_store.h"

#include <cstring>

namespace suri::cpu {

SlotStore::SlotStore(const StateLayout& layout, const Capacity& capacity) : slots_(capacity.slots) {
  for (const BlockState& block : layout.blocks) {
    offsets_.push_back(slot_bytes_);
    slot_bytes_ += round_up(sizeof(float) * block.floats, 64);
  }
}

void SlotStore::copy_slot(SlotId from, SlotId to) const {
  if (slot_bytes_ == 0 || from == to) return;
  if (from == kNoSlot) {
    std::memset(block(0, to), 0, slot_bytes_);
  } else {
    std::memcpy(block(0, to), block(0, from), slot_bytes_);
  }
}

}  // namespace suri::cpu
