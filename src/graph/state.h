#pragma once

#include <cstdint>
#include <vector>

// What a model's layers remember between steps, declared as data.
namespace suri {

// Rows in a page. Attention tiles by page, so this is a part of the arithmetic.
inline constexpr int kPageRows = 64;

inline constexpr size_t kMaxGroups = 8;  // of layers with equal declarations

using StateId = int;
using PageId = int32_t;
inline constexpr PageId kNoPage = -1;

// A slot holds one copy of every block: the recurrent state of one sequence, or a snapshot of it.
using BlockId = int;
using SlotId = int32_t;
inline constexpr SlotId kNoSlot = -1;

// The cache indices [begin, end).
struct RowSpan {
  int begin = 0;
  int end = 0;
};

// Which rows a token attends to, and so which rows must be kept.
struct Retention {
  enum class Kind {
    kAll,
    kWindow,  // the last `size` rows, the token's own among them
    kChunk,   // those since the last multiple of `size`
    kStep,    // those of its own bidirectional range; nothing outlives the step, so layers share the rows
    kSource,  // all of an encoder's output, which is written once and read by the decoder
  };
  Kind kind = Kind::kAll;
  int size = 0;

  bool forgets() const { return kind == Kind::kWindow || kind == Kind::kChunk; }

  // The first row that the token at `index` sees.
  int first_needed(int index) const {
    if (kind == Kind::kWindow) return index < size ? 0 : index - size + 1;
    return kind == Kind::kChunk ? index - index % size : 0;
  }

  bool operator==(const Retention&) const = default;
};

enum class RopeStyle {
  kPairs,   // rotates values 2i and 2i + 1 together
  kHalves,  // rotates values i and i + pairs together
};

// How stored keys were turned by their position, so that they can be moved to another.
struct KeyRotation {
  RopeStyle style = RopeStyle::kPairs;
  std::vector<float> frequencies;  // radians per position, for each pair; empty if the keys are not turned
};

// Keys and values of one layer: a row for each token, in pages.
struct RowState {
  int heads = 0;
  int key_size = 0;  // values in one head
  int value_size = 0;
  int group = 0;
  KeyRotation rotation;
};

// What one layer keeps for a whole sequence, such as a convolution's tail. It starts as zeros.
struct BlockState {
  int floats = 0;
};

// The layers with one retention rule. They share a page table: a page id names a page of each of them.
struct PageGroup {
  Retention retention;
};

struct StateLayout {
  std::vector<RowState> rows;      // by StateId
  std::vector<BlockState> blocks;  // by BlockId
  std::vector<PageGroup> groups;
};

}  // namespace suri
