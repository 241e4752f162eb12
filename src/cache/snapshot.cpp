#include "cache/snapshot.h"

#include <algorithm>

namespace suri {

Snapshot::Snapshot(const Holdings& state, int length, SnapshotKind kind)
    : state_(state.pools()), length_(length), kind_(kind), last_used_(state.pools().tick()) {
  state_.share_fleeting_state(state);
  state_.pools().snapshots_.push_back(this);
}

void Snapshot::use(SnapshotKind kind) {
  kind_ = std::max(kind_, kind);
  last_used_ = state_.pools().tick();
}

void Snapshot::drop() noexcept {
  state_.release_fleeting_state();
  length_ = 0;
  std::erase(state_.pools().snapshots_, this);
}

}  // namespace suri
