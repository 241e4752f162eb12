#include "backends/cpu/panels.h"

#include <cstring>
#include <type_traits>

namespace suri::cpu {
namespace {

// The bytes of a block that hold 16-bit fields, or else a lone 8-bit one. All others are read as 32-bit
// words.
struct NarrowFields {
  size_t begin = 0;
  size_t end = 0;
};

NarrowFields narrow_fields(TensorType type) {
  const size_t last = type_info(type).block_bytes;
  switch (type) {
    case TensorType::kF32:
    case TensorType::kIQ1_M:
      return {};
    case TensorType::kQ4_1:
    case TensorType::kQ5_1:
    case TensorType::kQ4_K:
    case TensorType::kQ5_K:
    case TensorType::kIQ4_XS:
      return {0, 4};
    case TensorType::kMXFP4:
      return {0, 1};
    case TensorType::kQ2_K:
      return {last - 4, last};
    case TensorType::kQ3_K:
    case TensorType::kQ6_K:
    case TensorType::kTQ1_0:
    case TensorType::kTQ2_0:
      return {last - 2, last};
    default:
      return {0, 2};
  }
}

template <size_t Bytes>
using FieldSize = std::integral_constant<size_t, Bytes>;

// Calls `visit(FieldSize, begin, end)` for the runs of like fields that make up a row.
template <class Visit>
void for_each_run(TensorType type, int64_t columns, Visit visit) {
  const size_t bytes = row_bytes(type, columns);
  const size_t block_bytes = type_info(type).block_bytes;
  const NarrowFields fields = narrow_fields(type);
  if (fields.end == 0) return visit(FieldSize<4>(), 0, bytes);
  if (fields.end - fields.begin == block_bytes) return visit(FieldSize<2>(), 0, bytes);
  for (size_t block = 0; block < bytes; block += block_bytes) {
    visit(FieldSize<4>(), block, block + fields.begin);
    if (fields.end == 1) {
      visit(FieldSize<1>(), block, block + 1);
    } else {
      visit(FieldSize<2>(), block + fields.begin, block + fields.end);
    }
    visit(FieldSize<4>(), block + fields.end, block + block_bytes);
  }
}

// Four rows by four words at a time, which compiles to a few shuffles on any processor.
void interleave_four_words(const std::byte* rows, size_t stride, std::byte* target) {
  using Words = uint32_t __attribute__((vector_size(16)));
  for (size_t row = 0; row < kPanelRows; row += 4) {
    Words in[4];
#pragma GCC unroll 4
    for (size_t i = 0; i < 4; ++i) std::memcpy(&in[i], rows + (row + i) * stride, sizeof(Words));
    const Words low01 = __builtin_shufflevector(in[0], in[1], 0, 4, 1, 5);
    const Words low23 = __builtin_shufflevector(in[2], in[3], 0, 4, 1, 5);
    const Words high01 = __builtin_shufflevector(in[0], in[1], 2, 6, 3, 7);
    const Words high23 = __builtin_shufflevector(in[2], in[3], 2, 6, 3, 7);
    const auto put = [&](size_t word, Words out) {
      std::memcpy(target + (word * kPanelRows + row) * 4, &out, sizeof out);
    };
    put(0, __builtin_shufflevector(low01, low23, 0, 1, 4, 5));
    put(1, __builtin_shufflevector(low01, low23, 2, 3, 6, 7));
    put(2, __builtin_shufflevector(high01, high23, 0, 1, 4, 5));
    put(3, __builtin_shufflevector(high01, high23, 2, 3, 6, 7));
  }
}

template <size_t FieldBytes>
void interleave_fields(const std::byte* rows, size_t stride, size_t begin, size_t end, std::byte* panel) {
  // Eight rows at a time: more lines than that, a power of two apart, would evict each other.
  for (size_t first = 0; first < kPanelRows; first += 8) {
    for (size_t offset = begin; offset < end; offset += FieldBytes) {
#pragma GCC unroll 8
      for (size_t row = first; row < first + 8; ++row) {
        std::memcpy(panel + offset * kPanelRows + row * FieldBytes, rows + row * stride + offset, FieldBytes);
      }
    }
  }
}

template <size_t FieldBytes>
void scatter_fields(const std::byte* source, size_t row, size_t begin, size_t end, std::byte* panel) {
#pragma GCC unroll 8
  for (size_t offset = begin; offset < end; offset += FieldBytes) {
    std::memcpy(panel + offset * kPanelRows + row * FieldBytes, source + offset, FieldBytes);
  }
}

template <size_t FieldBytes>
void gather_fields(const std::byte* panel, size_t row, size_t begin, size_t end, std::byte* target) {
#pragma GCC unroll 8
  for (size_t offset = begin; offset < end; offset += FieldBytes) {
    std::memcpy(target + offset, panel + offset * kPanelRows + row * FieldBytes, FieldBytes);
  }
}

}  // namespace

void pack_panel(TensorType type, int64_t columns, const std::byte* rows, std::byte* panel) {
  const size_t stride = row_bytes(type, columns);
  for_each_run(type, columns, [&](auto size, size_t begin, size_t end) {
    for (; size == 4 && begin + 16 <= end; begin += 16)
      interleave_four_words(rows + begin, stride, panel + begin * kPanelRows);
    if (begin < end) interleave_fields<size>(rows, stride, begin, end, panel);
  });
}

void pack_row(TensorType type, int64_t columns, const std::byte* source, int row, std::byte* panel) {
  for_each_run(type, columns, [&](auto size, size_t begin, size_t end) {
    scatter_fields<size>(source, row, begin, end, panel);
  });
}

void unpack_row(TensorType type, int64_t columns, const std::byte* panel, int row, std::byte* target) {
  for_each_run(type, columns, [&](auto size, size_t begin, size_t end) {
    gather_fields<size>(panel, row, begin, end, target);
  });
}

}  // namespace suri::cpu
