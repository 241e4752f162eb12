#pragma once

#include "engine/context.h"

// Changes to the middle of a sequence, made without reading its tokens again. The later rows keep what they
// learned from the text as it was, so the result is an approximation, and stays out of the prefix cache.
// `rows` are indices into the sequence. What the state cannot do throws UnsupportedError, and a lack of room
// LimitError; neither changes anything.
namespace suri {

// The tokens that follow keep their positions, unless `close_gap` moves them back by as many.
void remove_tokens(Context& context, Sequence& sequence, RowSpan rows, bool close_gap = false);

void shift_positions(Context& context, Sequence& sequence, RowSpan rows, int distance);

// Rounds down.
void divide_positions(Context& context, Sequence& sequence, RowSpan rows, int divisor);

// What `remove_tokens` would take from the pools.
Demand removal_demand(const Sequence& sequence, RowSpan rows);

}  // namespace suri
