#include "backends/reference/reference_state.h"

namespace suri::reference {
namespace {

std::vector<float> rounded(std::span<const float> values, TensorType type) {
  std::vector<float> result(values.begin(), values.end());
  std::vector<std::byte> stored(row_bytes(type, std::ssize(result)));
  encode(type, result, stored.data());
  decode(type, stored.data(), result);
  return result;
}

}  // namespace

std::pair<StateId, PageId> State::page_key(StateId state, const Range& range, int index) const {
  return {state, range.pages[layout_.rows[state].group].at(index / kPageRows)};
}

const State::Row& State::row(StateId state, const Range& range, int index) const {
  return pages_.at(page_key(state, range, index))[index % kPageRows];
}

void State::store(StateId state, const Range& range, int index, std::span<const float> keys,
                  std::span<const float> values) {
  pages_[page_key(state, range, index)][index % kPageRows] = {rounded(keys, key_type_),
                                                              rounded(values, value_type_)};
}

void State::copy_page(int group, PageId from, PageId to) {
  for (StateId state = 0; state < std::ssize(layout_.rows); ++state) {
    if (layout_.rows[state].group == group) pages_[{state, to}] = pages_[{state, from}];
  }
}

}  // namespace suri::reference
