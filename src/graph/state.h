#pragma once

#include <cstdint>
#include <vector>

// What a model's layers remember between steps, declared as data.
namespace suri {

// Rows in a page. Attention tiles by page, so this is a part of the arithmetic.
inline constexpr int kPageRows = 64;

using StateId = int;
using PageId = int32_t;
inline constexpr PageId kNoPage = -1;

// The cache indices [begin, end).
struct RowSpan {
  int begin = 0;
  int end = 0;
};

// Which earlier rows a token attends to, and so which rows must be kept.
struct Retention {
  enum class Kind {
    kAll,
    kWindow,  // the last `size` rows, the token's own among them
    kChunk,   // those since the last multiple of `size`
  };
  Kind kind = Kind::kAll;
  int size = 0;

  // The first row that the token at `index` sees.
  int first_needed(int index) const {
    if (kind == Kind::kWindow) return index < size ? 0 : index - size + 1;
    return kind == Kind::kChunk ? index - index % size : 0;
  }

  bool operator==(const Retention&) const = default;
};

// Keys and values of one layer: a row for each token, in pages.
struct RowState {
  int heads = 0;
  int key_size = 0;  // values in one head
  int value_size = 0;
  int group = 0;
};

// The layers with one retention rule. They share a page table: a page id names a page of each of them.
struct PageGroup {
  Retention retention;
};

struct StateLayout {
  std::vector<RowState> rows;  // by StateId
  std::vector<PageGroup> groups;
};

}  // namespace suri
