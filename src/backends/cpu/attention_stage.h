#pragma once

#include "backends/cpu/stage.h"

namespace suri::cpu {

struct AttentionOperands {
  op::Attention op;
  RowSet rows = RowSet::kAll;
  Rows queries;
  Rows out;
};

// Reads each stored head once for all the queries that share it. When that leaves too few tasks for the
// threads, as in decoding, they share out the segments too; the segments are merged in the same order.
std::unique_ptr<Stage> make_attention_stage(const AttentionOperands& operands, StageContext& context);

}  // namespace suri::cpu
