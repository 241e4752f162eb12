#include "backends/reference/reference_state.h"

namespace suri::reference {
namespace {

std::vector<float> decode_head(TensorType type, const std::byte* stored, int size) {
  std::vector<float> values(round_up(size, type_info(type).block_size));
  decode(type, stored, values);
  values.resize(size);
  return values;
}

void encode_head(TensorType type, std::span<const float> head, std::byte* stored) {
  std::vector<float> values(head.begin(), head.end());
  values.resize(round_up(values.size(), type_info(type).block_size));
  encode(type, values, stored);
}

}  // namespace

std::span<std::byte> State::rows(StateId state, PageId page, int first) {
  const size_t bytes = stored_row_bytes(layout_.rows[state], key_type_, value_type_);
  return std::span(pages_.try_emplace({state, page}, kPageRows * bytes).first->second).subspan(first * bytes);
}

std::span<float> State::block(BlockId block, SlotId slot) {
  return blocks_.try_emplace({block, slot}, layout_.blocks[block].floats).first->second;
}

std::byte* State::key_bytes(StateId state, const Range& range, int index, int head) {
  const RowState& layout = layout_.rows[state];
  const PageId page = range.pages[layout.group].at(index / kPageRows);
  return rows(state, page, index % kPageRows).data() + head * stored_head_bytes(key_type_, layout.key_size);
}

std::byte* State::value_bytes(StateId state, const Range& range, int index, int head) {
  const RowState& layout = layout_.rows[state];
  return key_bytes(state, range, index, layout.heads) +
         head * stored_head_bytes(value_type_, layout.value_size);
}

std::vector<float> State::key(StateId state, const Range& range, int index, int head) {
  return decode_head(key_type_, key_bytes(state, range, index, head), layout_.rows[state].key_size);
}

std::vector<float> State::value(StateId state, const Range& range, int index, int head) {
  return decode_head(value_type_, value_bytes(state, range, index, head), layout_.rows[state].value_size);
}

void State::store(StateId state, const Range& range, int index, std::span<const float> keys,
                  std::span<const float> values) {
  const size_t key_size = layout_.rows[state].key_size;
  const size_t value_size = layout_.rows[state].value_size;
  for (int head = 0; head < layout_.rows[state].heads; ++head) {
    encode_head(key_type_, keys.subspan(head * key_size, key_size), key_bytes(state, range, index, head));
    encode_head(value_type_, values.subspan(head * value_size, value_size),
                value_bytes(state, range, index, head));
  }
}

void State::copy_page(int group, PageId from, PageId to) {
  for (StateId state = 0; state < std::ssize(layout_.rows); ++state) {
    if (layout_.rows[state].group != group) continue;
    const std::span<std::byte> source = rows(state, from, 0);
    pages_[{state, to}].assign(source.begin(), source.end());
  }
}

void State::copy_slot(SlotId from, SlotId to) {
  for (BlockId id = 0; id < std::ssize(layout_.blocks); ++id) {
    const std::span<float> source = block(id, from);  // nothing ever writes to kNoSlot
    blocks_[{id, to}].assign(source.begin(), source.end());
  }
}

}  // namespace suri::reference
