#include "backends/vulkan/state_store.h"

#include <cstring>

namespace suri::vulkan {
namespace {

constexpr size_t kPoolRunBytes = size_t{128} << 20;

// Keys are read eight values at a time, and values two.
Plane plan_plane(TensorType type, uint size, bool is_keys, size_t first_byte) {
  const TypeInfo& info = type_info(type);
  const bool has_scales = info.block_size > 1;
  const uint padded = round_up(size, has_scales ? 32 : is_keys ? 8 : 2);
  const uint blocks = has_scales ? padded / 32 : 0;
  const auto words = static_cast<uint>(row_bytes(type, padded) - size_t{2} * blocks) / 4;
  return {.first = static_cast<uint>(first_byte / 4),
          .head_stride = kPageRows * (words + divide_up(blocks, 2)),
          .size = size,
          .words = words,
          .stripe = is_keys ? 4 : words,
          .type = static_cast<uint>(type)};
}

}  // namespace

void StateStore::Pool::take_from(Arena& arena, size_t items) {
  count = items;
  if (bytes == 0) return;
  run_length = std::max<size_t>(kPoolRunBytes / bytes, 1);
  for (size_t done = 0; done < count; done += run_length)
    runs.push_back(arena.take(std::min(count - done, run_length) * bytes));
}

StateStore::StateStore(const StateLayout& layout, const Capacity& capacity, Arena& arena)
    : groups_(layout.groups.size()) {
  check_cache_types(capacity);
  for (const RowState& rows : layout.rows) {
    size_t& bytes = groups_[rows.group].bytes;
    const auto add_plane = [&](TensorType type, int size, bool is_keys) {
      const Plane plane = plan_plane(type, size, is_keys, bytes);
      bytes += size_t{4} * rows.heads * plane.head_stride;
      return plane;
    };
    layers_.push_back({rows, add_plane(capacity.key_type, rows.key_size, true),
                       add_plane(capacity.value_type, rows.value_size, false)});
  }
  for (size_t group = 0; group < groups_.size(); ++group)
    groups_[group].take_from(arena, capacity.pages[group]);
  for (const BlockState& block : layout.blocks) {
    block_offsets_.push_back(static_cast<uint>(slots_.bytes / sizeof(float)));
    slots_.bytes += round_up(sizeof(float) * block.floats, 64);
  }
  slots_.take_from(arena, capacity.slots);
}

size_t StateStore::bytes() const {
  size_t total = slots_.count * slots_.bytes;
  for (const Pool& group : groups_) total += group.count * group.bytes;
  return total;
}

std::vector<size_t> StateStore::page_bytes() const {
  std::vector<size_t> sizes(groups_.size());
  std::ranges::transform(groups_, sizes.begin(), &Pool::bytes);
  return sizes;
}

void StateStore::clear_slots(CommandQueue& queue) const {
  for (size_t slot = 0; slot < slots_.count; ++slot) copy_slot(queue, kNoSlot, static_cast<SlotId>(slot));
}

void StateStore::copy_page(CommandQueue& queue, int group, PageId from, PageId to) const {
  if (groups_[group].bytes > 0 && from != to)
    queue.pending().copy(page(group, from), page(group, to), groups_[group].bytes);
}

void StateStore::copy_slot(CommandQueue& queue, SlotId from, SlotId to) const {
  if (slots_.bytes == 0 || from == to) return;
  if (from == kNoSlot) return queue.pending().clear(slot(to), slots_.bytes);
  queue.pending().copy(slot(from), slot(to), slots_.bytes);
}

std::pair<Place, size_t> StateStore::extent_of(StateId state, PageId page_id) const {
  const auto& [rows, keys, values] = layers_[state];
  return {page(rows.group, page_id) + size_t{4} * keys.first,
          size_t{4} * rows.heads * (keys.head_stride + values.head_stride)};
}

// Calls `visit(offset in the stored rows, offset in the layer's extent, bytes, is a word of codes)`. Such a
// word may be all or part padding.
template <class Visit>
void StateStore::for_each_field(StateId state, int first, size_t bytes, Visit visit) const {
  const Layer& layer = layers_[state];
  size_t stored = 0;
  for (size_t row = first; stored < bytes; ++row) {
    for (const Plane& plane : {layer.keys, layer.values}) {
      const auto type = static_cast<TensorType>(plane.type);
      const size_t head_bytes = stored_head_bytes(type, static_cast<int>(plane.size));
      const size_t block_words = type_info(type).block_size > 1 ? type_info(type).block_bytes / 4 : 0;
      for (size_t head = 0; head < static_cast<size_t>(layer.rows.heads); ++head) {
        const size_t start = plane.first - layer.keys.first + head * plane.head_stride;
        const size_t end = stored + head_bytes;
        for (size_t word = 0; word < plane.words; ++word) {
          if (block_words > 0 && word % block_words == 0) {
            const size_t block = word / block_words;
            visit(stored, 4 * (start + (plane.words + block / 2) * kPageRows + row) + block % 2 * 2, 2,
                  false);
            stored += 2;
          }
          const size_t count = std::min<size_t>(end - stored, 4);
          visit(stored,
                4 * (start + (word / plane.stripe * kPageRows + row) * plane.stripe + word % plane.stripe),
                count, true);
          stored += count;
        }
      }
    }
  }
}

void StateStore::read_rows(CommandQueue& queue, StateId state, PageId page_id, int first,
                           std::span<std::byte> rows) const {
  const auto [place, bytes] = extent_of(state, page_id);
  const std::byte* held = queue.download(place, bytes);
  for_each_field(state, first, rows.size(),
                 [&](size_t stored, size_t offset, size_t count, bool /*is_word*/) {
                   std::memcpy(rows.data() + stored, held + offset, count);
                 });
}

void StateStore::write_rows(CommandQueue& queue, StateId state, PageId page_id, int first,
                            std::span<const std::byte> rows) const {
  const auto [place, bytes] = extent_of(state, page_id);
  std::byte* held = queue.download(place, bytes);
  for_each_field(state, first, rows.size(), [&](size_t stored, size_t offset, size_t count, bool is_word) {
    if (is_word) std::memset(held + offset, 0, 4);
    std::memcpy(held + offset, rows.data() + stored, count);
  });
  queue.upload_staged(place, bytes);
}

}  // namespace suri::vulkan
