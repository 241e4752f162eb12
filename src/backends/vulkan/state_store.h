#pragma once

#include "backends/vulkan/commands.h"

namespace suri::vulkan {

// The pages and the slots. shaders/planes.glsl says how rows lie in a page.
class StateStore {
 public:
  struct Layer {
    RowState rows;
    Plane keys;
    Plane values;
  };

  StateStore(const StateLayout& layout, const Capacity& capacity, Arena& arena);

  const Layer& layer(StateId state) const { return layers_[state]; }
  uint block_offset(BlockId block) const { return block_offsets_[block]; }  // floats

  Place page(int group, PageId page) const { return groups_[group].at(page); }
  Place slot(SlotId slot) const { return slots_.at(slot); }

  size_t bytes() const;
  std::vector<size_t> page_bytes() const;
  size_t slot_bytes() const { return slots_.bytes; }

  void clear_slots(CommandQueue& queue) const;
  void copy_page(CommandQueue& queue, int group, PageId from, PageId to) const;
  void copy_slot(CommandQueue& queue, SlotId from, SlotId to) const;
  void read_rows(CommandQueue& queue, StateId state, PageId page, int first, std::span<std::byte> rows) const;
  void write_rows(CommandQueue& queue, StateId state, PageId page, int first,
                  std::span<const std::byte> rows) const;

 private:
  // Items of one size, in runs that each lie in one buffer.
  struct Pool {
    size_t bytes = 0;
    size_t count = 0;
    size_t run_length = 1;
    std::vector<Place> runs;

    void take_from(Arena& arena, size_t items);
    Place at(int item) const {
      return item < 0 || runs.empty() ? Place{} : runs[item / run_length] + item % run_length * bytes;
    }
  };

  template <class Visit>
  void for_each_field(StateId state, int first, size_t bytes, Visit visit) const;
  std::pair<Place, size_t> extent_of(StateId state, PageId page) const;

  std::vector<Layer> layers_;
  std::vector<uint> block_offsets_;
  std::vector<Pool> groups_;
  Pool slots_;
};

}  // namespace suri::vulkan
