#include "backends/cpu/adapting.h"

#include "backends/cpu/packed_adapter.h"

namespace suri::cpu {
namespace {

// Calls `body(adapter, scale)` for each. One that is named twice has only one scratch, so its scales are
// added.
template <class Body>
void for_each_adapter(std::span<const ScaledAdapter> adapters, const Body& body) {
  for (auto use = adapters.begin(); use != adapters.end(); ++use) {
    if (std::ranges::find(adapters, use->adapter, &ScaledAdapter::adapter) != use) continue;
    float scale = 0;
    for (const ScaledAdapter& other : adapters) scale += other.adapter == use->adapter ? other.scale : 0;
    body(*static_cast<const PackedAdapter*>(use->adapter), scale);
  }
}

}  // namespace

bool is_adapted(const Frame& frame, WeightId matrix) {
  if (frame.adapters.empty() || matrix == kAbsent) return false;
  const auto changes = [&](ScaledAdapter use) {
    return static_cast<const PackedAdapter*>(use.adapter)->changes(matrix);
  };
  return std::ranges::any_of(
      frame.step.ranges, [&](const Range& range) { return std::ranges::any_of(range.adapters, changes); });
}

// Calls `body(adapter, change, scale, rows)` for each run of rows that have the same adapters.
template <class Body>
void AdaptedRows::for_each_change(const Body& body) const {
  for (int first = 0, end = 1; first < count_; first = end++) {
    const std::span<const ScaledAdapter> adapters = frame_.adapters[rows_[first].token];
    while (end < count_ && frame_.adapters[rows_[end].token].data() == adapters.data() &&
           frame_.adapters[rows_[end].token].size() == adapters.size())
      ++end;
    for_each_adapter(adapters, [&](const PackedAdapter& adapter, float scale) {
      if (const PackedChange* change = adapter.product(matrix_, part_))
        body(adapter, *change, scale, RowSpan{first, end});
    });
  }
}

void AdaptedRows::go_down(int share, int shares) const {
  constexpr int kTokens = 12;  // whose inputs stay in a near cache from one group to the next
  for_each_change([&](const PackedAdapter& adapter, const PackedChange& change, float scale, RowSpan run) {
    const float* inputs[kTokens];
    float* out[kTokens];
    for (int first = run.begin; first < run.end; first += kTokens) {
      const int tokens = std::min(kTokens, run.end - first);
      for (ptrdiff_t group = change.groups() * share / shares; group < change.groups() * (share + 1) / shares;
           ++group) {
        for (int i = 0; i < tokens; ++i) {
          inputs[i] = rows_[first + i].input;
          out[i] = adapter.narrow_row(rows_[first + i].slot) + group * kLowRankGroup;
        }
        change.kernel.down({change.down + group * change.group_bytes(), change.columns,
                            &change.gains[group * kLowRankGroup], scale, tokens, inputs, out});
      }
    }
  });
}

void AdaptedRows::prefetch_panel(int panel) const {
  for_each_change(
      [&](const PackedAdapter& /*adapter*/, const PackedChange& change, float /*scale*/, RowSpan /*run*/) {
        const size_t bytes = change.panel_bytes();
        for (size_t offset = 0; offset < bytes; offset += 64)
          __builtin_prefetch(change.up + panel * bytes + offset, 0, 2);
      });
}

void AdaptedRows::add_changes(Strip strip, PanelWorkspace::Sums& sums) const {
  for_each_change([&](const PackedAdapter& adapter, const PackedChange& change, float /*scale*/,
                      RowSpan run) {
    const float* inputs[kProductTokens];
    for (int i = run.begin; i < run.end; ++i) inputs[i] = adapter.narrow_row(rows_[i].slot);
    change.kernel.up({change.up + strip.panel() * change.panel_bytes() + strip.offset() * change.value_bytes,
                      change.rank, strip.rows, run.end - run.begin, inputs + run.begin,
                      sums[run.begin] + strip.offset()});
  });
}

void adapt_table_row(const Frame& frame, int token, WeightId table, int64_t row, std::span<float> values) {
  for_each_adapter(frame.adapters[token], [&](const PackedAdapter& adapter, float scale) {
    const LowRankChange* change = adapter.table(table);
    for (size_t k = 0; change != nullptr && k < change->gains.size(); ++k) {
      const float factor =
          scale * change->gains[k] * change->up[change->up.size() / change->rank() * k + row];
      frame.kernels.add_scaled(&change->down[k * values.size()], factor, values.data(),
                               static_cast<int>(values.size()));
    }
  });
}

void adapt_stream(const Frame& frame, int token, int layer, std::span<float> values) {
  for_each_adapter(frame.adapters[token], [&](const PackedAdapter& adapter, float scale) {
    const std::vector<float>* direction = adapter.direction(layer);
    for (size_t start = 0; direction != nullptr && start < values.size(); start += direction->size())
      frame.kernels.add_scaled(direction->data(), scale, &values[start], static_cast<int>(direction->size()));
  });
}

}  // namespace suri::cpu
