#include "cache/census.h"

#include <algorithm>

namespace suri {

Census::Census(const Pools& pools) : pools_(pools) {
  for (int group = 0; group < pools.groups(); ++group) seen_.emplace_back(pools.pages(group).size());
}

void Census::clear() {
  for (std::vector<bool>& seen : seen_) std::fill(seen.begin(), seen.end(), false);
  total_ = {};
}

void Census::add(const Sequence& sequence, int length, int source_length) {
  for (int group = 0; group < pools_.groups(); ++group) {
    const Retention::Kind kind = pools_.retention(group).kind;
    if (kind != Retention::Kind::kAll && kind != Retention::Kind::kSource) continue;
    const std::vector<PageId>& table = sequence.state().tables()[group];
    // A page that is still being written will be the sequence's own.
    const int settled =
        kind == Retention::Kind::kAll ? sequence.size() / kPageRows : static_cast<int>(table.size());
    total_.pages[group] +=
        divide_up(kind == Retention::Kind::kAll ? length : source_length, kPageRows) - settled;
    for (int index = 0; index < settled; ++index) {
      total_.pages[group] += !seen_[group][table[index]];
      seen_[group][table[index]] = true;
    }
  }
}

bool Census::fits() const {
  for (int group = 0; group < pools_.groups(); ++group) {
    if (total_.pages[group] > pools_.pages(group).size()) return false;
  }
  return true;
}

}  // namespace suri
