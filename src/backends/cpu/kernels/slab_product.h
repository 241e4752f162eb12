#pragma once

#include "backends/cpu/kernels/integer_tile.h"

// A panel is read once, slab by slab; all the tokens pass over a slab while it is in the first-level cache.
namespace suri::cpu::SURI_ISA {

template <class Format>
void unpack_slab(const SlabWeights& slab, std::byte* bytes) {
  constexpr int kGroups = Format::kBlockValues / Format::kGroupValues;
  for (size_t block = 0; block < static_cast<size_t>(slab.blocks); ++block) {
    const std::byte* packed = slab.packed + block * Format::kBlockBytes * kPanelRows;
    for (int group = 0; group < kGroups; ++group) {
      SURI_UNROLL for (int step = 0; step < Format::kGroupValues / 4;
                       ++step, bytes += size_t{4} * kPanelRows) {
        SURI_UNROLL for (size_t row = 0; row < kPanelRows; row += kLanes) {
          store(bytes + 4 * row, Format::weights(Lanes{packed, packed}.down(row), group, step));
        }
      }
    }
  }
}

// What follows the `bytes` of a panel at `offset`.
inline const std::byte* slab_after(const PanelProduct& product, ptrdiff_t panel_bytes, ptrdiff_t offset,
                                   ptrdiff_t bytes) {
  return offset + bytes < panel_bytes ? product.panel + offset + bytes : product.next_panel;
}

// With more than two tiles, there is time to spread the prefetching, and unpacking to bytes pays.
template <class Format, bool ManyTiles, int TileTokens = ByteDot<Format>::kTileTokens>
void multiply_slabs(const PanelProduct& product) {
  constexpr bool kUnpacks = ManyTiles && Format::kBlockBytes < Format::kBlockValues;
  constexpr int kSlabBlocks = kSlabValues / Format::kBlockValues;
  constexpr int kSlabBytes = kSlabBlocks * Format::kBlockBytes * kPanelRows;
  const int tiles = (product.tokens + TileTokens - 1) / TileTokens;
  const int steps = tiles * kPanelRows / (integer_tile_vectors(product.tokens) * kLanes) * kSlabValues / 32;

  __builtin_memset(product.out, 0, sizeof(float) * kPanelRows * product.tokens);
  SlabWeights slab{.packed = product.panel, .bytes = product.workspace};
  const ptrdiff_t panel_bytes =
      ptrdiff_t{product.columns} / Format::kBlockValues * Format::kBlockBytes * kPanelRows;
  size_t input_offset = 0;
  for (int blocks = product.columns / Format::kBlockValues; blocks > 0; blocks -= kSlabBlocks) {
    slab.blocks = lesser(blocks, kSlabBlocks);
    auto ahead = [&] {
      if constexpr (ManyTiles) {
        return Prefetcher(product, panel_bytes, slab.packed - product.panel, kSlabBytes, steps);
      } else {
        const std::byte* next = slab_after(product, panel_bytes, slab.packed - product.panel, kSlabBytes);
        Trickle(next + kSlabBytes - Format::kLateScaleBytes * kPanelRows)
            .keep_pace<Format::kLateScaleBytes * kPanelRows>();
        return Trickle(next);
      }
    }();
    if constexpr (kUnpacks) unpack_slab<Format>(slab, product.workspace);
    for_each_tile<TileTokens, ManyTiles ? 2 * TileTokens + 1 : 1>(
        product.tokens, [&](size_t first, auto tokens) {
          constexpr int kTokens = decltype(tokens)::kValue;
          constexpr int kVectors = integer_tile_vectors(kTokens);
          for (slab.row = 0; slab.row < kPanelRows; slab.row += size_t{kVectors} * kLanes) {
            IntegerTile<Format, kUnpacks, kVectors, kTokens, decltype(ahead)>::run(
                slab, product.inputs + first, input_offset, product.out + first * kPanelRows, ahead);
          }
        });
    slab.packed += kSlabBytes;
    input_offset += product.slab_stride;
  }
}

}  // namespace suri::cpu::SURI_ISA
