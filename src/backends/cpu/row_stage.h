#pragma once

#include <functional>

#include "backends/cpu/stage.h"

namespace suri::cpu {

// Work on one row that reads no other row.
using RowTask = std::function<void(const Frame& frame, int row, std::byte* workspace)>;

// Consecutive row-wise ops, fused: each row goes through all of them while it is in the cache.
class RowStage final : public Stage {
 public:
  explicit RowStage(RowSet rows) : rows_(rows) {}

  RowSet rows() const { return rows_; }
  void add(RowTask task) { tasks_.push_back(std::move(task)); }
  void run(const Frame& frame) const override;

 private:
  RowSet rows_;
  std::vector<RowTask> tasks_;
};

// The task for a node whose op is row-wise.
RowTask make_row_task(const Node& node, const std::vector<Rows>& inputs, Rows output, StageContext& context);

// Calls `body(row, thread)` for each row, in runs long enough to be worth a thread.
template <class Body>
void for_each_row(ThreadPool& threads, int rows, const Body& body) {
  const int run = std::clamp(rows / (2 * threads.size()), 4, 32);
  threads.for_each(divide_up(rows, run), [&](int task, int thread) {
    for (int row = task * run; row < std::min(rows, (task + 1) * run); ++row) body(row, thread);
  });
}

}  // namespace suri::cpu
