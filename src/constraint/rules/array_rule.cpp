#include "constraint/rules/array_rule.h"

#include <algorithm>

namespace suri::constraint {

// A longer array only has more items that must count, so the shortest that can count enough decides.
bool Items::can_end(uint64_t length, uint64_t counted) const {
  uint64_t could_count = counted;
  while (length < least || could_count < least_counted) {
    const ItemRules& item = at(length);
    const bool is_tail = length + 1 >= by_index.size();
    if (item.counted == kNoRule && (item.uncounted == kNoRule || (is_tail && could_count < least_counted)))
      return false;
    const uint64_t run = is_tail ? std::max(least - std::min<uint64_t>(length, least),
                                            least_counted - std::min<uint64_t>(could_count, least_counted))
                                 : 1;
    length += run;
    could_count += item.counted == kNoRule ? 0 : run;
    counted += item.uncounted == kNoRule ? run : 0;
  }
  return length <= most && std::max<uint64_t>(counted, least_counted) <= most_counted;
}

void ArrayRule::expand(const Place& place, Notes& /*notes*/, Moves& moves) const {
  enum Phase : uint32_t { kStart, kOpened, kBeforeItem, kAfterItem };
  const auto [phase, length, counted, unused, argument] = place;
  if (phase == kStart) return moves.calls.push_back({punctuation_.open, Place{kOpened}});

  // Numbers that no longer matter stand still.
  const bool length_matters =
      items_.most != kUnbounded || length < items_.least || length + 1 < items_.by_index.size();
  const bool count_matters = items_.most_counted != kUnbounded || counted < items_.least_counted;
  const ItemRules& item = items_.at(length);
  const bool takes_uncounted = item.uncounted != kNoRule && items_.can_end(length + 1, counted);
  const bool takes_counted = item.counted != kNoRule && items_.can_end(length + 1, counted + 1);
  if (phase == kBeforeItem) {
    if (takes_uncounted)
      moves.calls.push_back({item.uncounted, Place{kAfterItem, length + length_matters, counted}});
    if (takes_counted)
      moves.calls.push_back(
          {item.counted, Place{kAfterItem, length + length_matters, counted + count_matters}});
    return;
  }
  if (length >= items_.least && counted >= items_.least_counted) moves.calls.push_back({punctuation_.close});
  if (takes_uncounted || takes_counted) {
    moves.calls.push_back(
        {phase == kOpened ? punctuation_.first : punctuation_.next, Place{kBeforeItem, length, counted}});
  }
}

}  // namespace suri::constraint
