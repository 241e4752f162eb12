#pragma once

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <bit>

#include "engine/state_file.h"

// What the writer and the reader of state files share.
namespace suri::state_format {

static_assert(std::endian::native == std::endian::little);

inline constexpr std::array<char, 8> kMagic = {'s', 'u', 'r', 'i', 's', 't', 'a', 't'};
inline constexpr uint32_t kPlainVersion = 1;
inline constexpr uint32_t kVersion = 2;  // adds the key of the adapters, and the tokens of pictures

struct Header {
  std::array<char, 8> magic = kMagic;
  uint32_t version = kVersion;
  uint32_t page_rows = kPageRows;
  TensorType key_type{};
  TensorType value_type{};
  Digest model{};
};
static_assert(sizeof(Header) == 40);

// The rows of a group that a state of `length` tokens holds. A snapshot has only those that a sequence
// forgets.
inline RowSpan held_rows(const Retention& retention, int first_row, int length, int source_length,
                         bool is_snapshot) {
  if (retention.forgets()) return {first_row, length};
  if (is_snapshot || retention.kind == Retention::Kind::kStep) return {};
  return {0, retention.kind == Retention::Kind::kSource ? source_length : length};
}

// The indices of the pages that hold these rows.
inline RowSpan pages_of(RowSpan rows) { return {rows.begin / kPageRows, divide_up(rows.end, kPageRows)}; }

}  // namespace suri::state_format
