#pragma once

#include <algorithm>
#include <utility>

#include "cache/holdings.h"

namespace suri {

// Why a snapshot was taken, the least worth keeping first. An anchor is the one landmark of a text from which
// its next turn is surest to resume.
enum class SnapshotKind { kInterval, kLandmark, kAnchor };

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
  SnapshotKind kind() const { return kind_; }
  uint64_t last_used() const { return last_used_; }

  void use(SnapshotKind kind);
  void stop_anchoring() { kind_ = std::min(kind_, SnapshotKind::kLandmark); }
  void drop() noexcept;

 private:
  Holdings state_;
  int length_;
  SnapshotKind kind_;
  uint64_t last_used_;
};

}  // namespace suri
