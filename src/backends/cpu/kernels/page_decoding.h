#pragma once

#include "backends/cpu/kernel_table.h"
#include "backends/cpu/kernels/tiling.h"

// Quantized pages of the cache, turned into the floats that a page of type F32 would hold. That is exact.
namespace suri::cpu::SURI_ISA {

// A block is a 16-bit scale and then its codes. Both ways of reading them call `put(index, codes)`.
struct ByteCodes {
  static constexpr int kBytes = kCacheBlock;

  // A lane holds the four bytes at `offset` of its own block.
  template <class Put>
  SURI_INLINE static void from_words(U32 words, int offset, const Put& put) {
    SURI_UNROLL for (int i = 0; i < 4; ++i) put(offset + i, I32(words << (24 - 8 * i)) >> 24);
  }

  // The lanes hold consecutive bytes of one block, from `offset` on.
  template <class Put>
  SURI_INLINE static void from_bytes(I32 bytes, int offset, const Put& put) {
    put(offset, bytes);
  }
};

struct NibbleCodes {
  static constexpr int kBytes = kCacheBlock / 2;

  template <class Put>
  SURI_INLINE static void from_words(U32 words, int offset, const Put& put) {
    const U32 signed_nibbles = words ^ 0x88888888U;
    SURI_UNROLL for (int i = 0; i < 8; ++i) {
      put(offset + i / 2 + i % 2 * kBytes, I32(signed_nibbles << (28 - 4 * i)) >> 28);
    }
  }

  template <class Put>
  SURI_INLINE static void from_bytes(I32 bytes, int offset, const Put& put) {
    put(offset, (bytes & 15) - 8);
    put(offset + kBytes, (bytes >> 4 & 15) - 8);
  }
};

template <class Codes>
inline constexpr ptrdiff_t kCacheBlockBytes = 2 + Codes::kBytes;

// A panel of keys, to [blocks * kCacheBlock][kPageRows]. Meanwhile it asks for `next`, of the same size.
template <class Codes>
void decode_keys(const std::byte* page, int blocks, const std::byte* next, float* out) {
  Prefetcher prefetcher(next, blocks * kCacheBlockBytes<Codes> * kPageRows, blocks * kPageRows / kLanes);
  for (int block = 0; block < blocks; ++block) {
    for (int row = 0; row < kPageRows; row += kLanes) {
      prefetcher.step();
      const F32 scales = load_halves(page + 2 * row);
      const auto put = [&](int index, I32 codes) {
        store(out + index * kPageRows + row, to_floats(codes) * scales);
      };
      SURI_UNROLL for (int offset = 0; offset < Codes::kBytes; offset += 4) {
        Codes::from_words(load<U32>(page + (2 + offset) * kPageRows + 4 * row), offset, put);
      }
    }
    page += kCacheBlockBytes<Codes> * kPageRows;
    out += kCacheBlock * kPageRows;
  }
}

// Some rows of values, to their places in [kPageRows][blocks * kCacheBlock].
template <class Codes>
void decode_values(const std::byte* page, int blocks, RowSpan rows, const std::byte* next, float* out) {
  Prefetcher prefetcher(next, blocks * kCacheBlockBytes<Codes> * kPageRows, kPageRows);
  page += rows.begin * blocks * kCacheBlockBytes<Codes>;
  out += rows.begin * blocks * kCacheBlock;
  for (int row = rows.begin; row < rows.end; ++row) {
    prefetcher.step();
    for (int block = 0; block < blocks; ++block, page += kCacheBlockBytes<Codes>, out += kCacheBlock) {
      using Shorts = uint16_t __attribute__((vector_size(2 * kLanes)));
      const Shorts halves = Shorts{} + load<uint16_t>(page);
      const F32 scale = load_halves(&halves);
      const auto put = [&](int index, I32 codes) { store(out + index, to_floats(codes) * scale); };
      SURI_UNROLL for (int offset = 0; offset < Codes::kBytes; offset += kLanes) {
        Codes::from_bytes(load_bytes(page + 2 + offset), offset, put);
      }
    }
  }
}

}  // namespace suri::cpu::SURI_ISA
