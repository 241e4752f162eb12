#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <span>

#include "base/types.h"
#include "graph/program.h"

namespace suri {

// Where a token is for rotation and for learned positions: time, height and width. It is not a cache index.
using Position = std::array<int32_t, 3>;

inline Position text_position(int32_t position) { return {position, position, position}; }

class LoadedAdapter;

struct ScaledAdapter {
  const LoadedAdapter* adapter = nullptr;
  float scale = 1;

  bool operator==(const ScaledAdapter&) const = default;
};

// Consecutive tokens of one sequence.
struct Range {
  int first = 0;  // index into the step's tokens
  int count = 0;
  int cache_index = 0;         // the row of the state that the first token writes
  bool bidirectional = false;  // each token also sees the later ones of the range, which is never split
  // For each group, the page of each kPageRows rows. Pages that nothing reads or writes may be kNoPage.
  std::span<const std::vector<PageId>> pages;
  SlotId slot = kNoSlot;                    // its blocks, which the step changes in place
  int source_rows = 0;                      // of the encoder's output
  std::span<const ScaledAdapter> adapters;  // whose changes are added in this order

  // The rows that the step's token `token` attends to.
  RowSpan visible_rows(int token, const Retention& retention) const {
    if (retention.kind == Retention::Kind::kSource) return {0, source_rows};
    const int index = cache_index + token - first;
    return {retention.first_needed(index), bidirectional ? cache_index + count : index + 1};
  }
};

// A ragged batch. Decoding is a range of one token; a prompt or a draft is a longer one.
struct Step {
  PassId pass = PassId::kLogits;
  // A token -1 - i stands for row i of `embeddings`. Without tokens, those have a row for each.
  std::span<const Token> tokens;
  std::span<const float> embeddings;
  int embedding_width = 0;        // floats in a row of them, if more than the model's embedding has
  std::span<const float> hidden;  // a row for each token, which op::Hidden reads
  std::span<const Position> positions;
  std::span<const int> segments;  // which text of a pair each token is in; all 0 if empty
  std::span<const Range> ranges;  // in order, covering all the tokens
  std::span<const int> outputs;   // the tokens that need output, rising
  std::span<float> exchange;      // for op::Send and op::Receive
  // If it says so, which it must then go on doing, the back end may leave the step half done.
  std::function<bool()> is_abandoned;

  int size() const { return static_cast<int>(positions.size()); }
  int row_count(RowSet rows) const {
    return rows == RowSet::kAll ? size() : static_cast<int>(outputs.size());
  }
  int token_of(RowSet rows, int row) const { return rows == RowSet::kAll ? row : outputs[row]; }

  // The token's row of `embeddings`, which has at least `width` floats; null for a token of the vocabulary.
  const float* embedding_of(int token, int width) const {
    if (!tokens.empty() && tokens[token] >= 0) return nullptr;
    const size_t row = tokens.empty() ? token : -1 - tokens[token];
    return &embeddings[row * std::max(width, embedding_width)];
  }

  // Null stands for zeros.
  const float* injected_of(int token, const op::Injected& injected) const {
    const int end = injected.first + injected.width;
    const float* row = end <= embedding_width ? embedding_of(token, end) : nullptr;
    return row == nullptr ? nullptr : row + injected.first;
  }

  float* exchanged(size_t first, int token, int width) const {
    return &exchange[first + static_cast<size_t>(token) * width];
  }

  // The token's row in a table of `rows`; negative if a row of `embeddings` takes its place.
  int64_t table_row(op::Embed::Index index, int token, int64_t rows) const {
    if (index == op::Embed::Index::kPosition) return positions[token][0];
    if (index == op::Embed::Index::kSegment)
      return segments.empty() ? 0 : std::min<int64_t>(segments[token], rows - 1);
    const Token id = tokens.empty() ? -1 : tokens[token];
    return index == op::Embed::Index::kSideToken && (id < 0 || id >= rows) ? 0 : id;
  }

  const Range& range_of(int token) const {
    size_t low = 0;
    for (size_t high = ranges.size(); high - low > 1;) {
      const size_t middle = (low + high) / 2;
      (ranges[middle].first <= token ? low : high) = middle;
    }
    return ranges[low];
  }
};

}  // namespace suri
