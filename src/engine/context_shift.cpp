#include "engine/context_shift.h"

#include <algorithm>

#include "base/error.h"
#include "engine/edits.h"

namespace suri {

ContextShift::ContextShift(const Context& context, int keep, bool has_pictures) {
  const int length = context.max_length();
  if (context.plan().cut_to_fit) {
    throw ArgumentError(
        "context shift needs a context size, or free memory would change the reply; {} tokens fit", length);
  }
  if (keep < 0 || keep > length - 2) {
    throw ArgumentError("cannot keep {} tokens and still shift a context of {}; the most is {}", keep, length,
                        length - 2);
  }
  dropped_ = {keep, keep + (length - keep) / 2};
  const StateLayout& state = context.model().program.state;
  const auto can_move = [&](const PageGroup& group) {
    const Retention& retention = group.retention;
    if (!retention.forgets() || retention.size > length) return true;
    return retention.kind == Retention::Kind::kWindow && retention.size <= length - dropped_.end;
  };
  in_place_ = !has_pictures && state.blocks.empty() && !context.model().absolute_positions &&
              std::ranges::all_of(state.groups, can_move);
}

Demand ContextShift::demand(const Sequence& sequence) const {
  return in_place_ ? removal_demand(sequence, dropped_) : Demand{};
}

RowSpan ContextShift::apply(Context& context, Sequence& sequence, TileReader& pictures) const {
  const RowSpan dropped = pictures.drop(dropped_);
  if (in_place_) {
    remove_tokens(context, sequence, dropped, true);
  } else {
    sequence.rewind(dropped.begin);
  }
  return dropped;
}

}  // namespace suri
