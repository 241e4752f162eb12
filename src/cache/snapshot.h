#pragma once

#include <utility>

#include "cache/holdings.h"

namespace suri {

// Why a snapshot was taken. Under pressure the first kind goes first, and within a kind the longest unused.
enum class SnapshotKind { kInterval, kLandmark };

// The recurrent state and the last window of pages after `length` tokens. Forks of a sequence share it.
class Snapshot {
 public:
  Snapshot(const Holdings& state, int length, SnapshotKind kind);
  Snapshot(const Snapshot&) = delete;
  Snapshot& operator=(const Snapshot&) = delete;
  ~Snapshot() { drop(); }

  // 0 once it is dropped.
  int length() const { return length_; }
  const Holdings& state() const { return state_; }
  std::pair<SnapshotKind, uint64_t> worth() const { return {kind_, last_used_}; }

  void use(SnapshotKind kind);
  void drop() noexcept;

 private:
  Holdings state_;
  int length_;
  SnapshotKind kind_;
  uint64_t last_used_;
};

}  // namespace suri
