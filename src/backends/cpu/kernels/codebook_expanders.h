#pragma once

#include "backends/cpu/kernels/expanded_slab.h"
#include "quant/codebook_blocks.h"

// The formats whose weights come from a codebook. Offsets are those of the format's block in a file.
namespace suri::cpu::SURI_ISA {

// Replaces 16-bit indices by their entries. Outside registers that is done one by one: it is as quick as a
// gather instruction at its best, and many processors' microcode makes those several times slower.
template <int Size>
[[gnu::noinline]] void look_up_entries(const uint16_t* codebook, U32* vectors, size_t count) {
#ifdef SURI_LOOKS_UP_SHORTS
  if constexpr (Size <= 1024) {
    for (size_t i = 0; i < count; ++i) vectors[i] = look_up_shorts<Size>(codebook, vectors[i]);
    return;
  }
#endif
  auto* bytes = reinterpret_cast<std::byte*>(vectors);
  for (const std::byte* end = bytes + count * sizeof(U32); bytes < end; bytes += 64) {
    SURI_UNROLL for (int i = 0; i < 64; i += 2) {
      uint16_t entry = codebook[load<uint16_t>(bytes + i)];
      asm("" : "+r"(entry));
      store(bytes + i, entry);
    }
  }
}

// The entries of a block, of `Width` values each.
template <int Width>
struct Entries {
  static constexpr size_t kPairs = kSlabValues / Width / 2;

  // `indices(i)` gives those of entries 2 i and 2 i + 1.
  template <int Size, class Indices>
  SURI_INLINE Entries(const uint16_t (&codebook)[Size], const Indices& indices) {
    SURI_UNROLL for (size_t i = 0; i < kPairs; ++i) pairs[i] = indices(i);
    look_up_entries<Size>(codebook, pairs, kPairs);
  }

  // With a width of 8, the last two come four times as large, which a table must allow for.
  SURI_INLINE U32 levels(size_t step) const {
    if constexpr (Width == 8)
      return pick_bytes(pairs[step / 4], step % 4 < 2 ? 0x01000100 : 0x03020302) >> uint32_t(step % 2 * 4) &
             0x0C0C0303;
    const U32 entry = step % 2 == 0 ? pairs[step / 2] & 0xFFFF : pairs[step / 2] >> 16;
    return (entry | entry << 12) & 0x07070707;
  }

  U32 pairs[kPairs];
};

// The `pair`th two bytes after `offset`, as 16-bit numbers.
SURI_INLINE U32 two_bytes(Lanes block, size_t offset, size_t pair) {
  return pick_bytes(block.word(offset + pair / 2 * 4), pair % 2 == 0 ? 0x01010000 : 0x03030202) & 0x00FF00FF;
}

// Two fields of `Bits` bits, `Stride` apart from bit `first` of `word`, as the high bytes of 16-bit numbers.
template <uint32_t Bits, uint32_t Stride = Bits>
SURI_INLINE U32 two_high_fields(U32 word, size_t first) {
  constexpr uint32_t kMask = (1U << Bits) - 1;
  return (move_bits(word, first, 8) & kMask << 8) | (move_bits(word, first + Stride, 24) & kMask << 24);
}

// `Bits` bits from the `index`th such field after `offset`.
template <size_t Bits>
SURI_INLINE U32 field(Lanes block, size_t offset, size_t index) {
  return block.word(offset + index * Bits / 32 * 4) >> uint32_t(index * Bits % 32) & ((1U << Bits) - 1);
}

SURI_INLINE U32 odd_multiples(U32 bytes) { return bytes + bytes + kEachByte; }

// The top nibbles of four words, `stride` bytes apart.
SURI_INLINE U32 top_nibbles(Lanes block, size_t offset, size_t stride) {
  U32 bytes = {};
  SURI_UNROLL for (size_t i = 0; i < 4; ++i) bytes |=
      block.word(offset + i * stride) >> 28 << uint32_t(8 * i);
  return bytes;
}

// Gives each byte of seven signs its eighth.
SURI_INLINE U32 with_eighth_signs(U32 signs) {
  static constexpr int8_t kParity[16] = {0,    -128, -128, 0,    -128, 0,    0,    -128,
                                         -128, 0,    0,    -128, 0,    -128, -128, 0};
  return signs | look_up_bytes(kParity, (signs ^ signs >> 4) & 0x0F0F0F0F);
}

// From four times seven signs in a row.
SURI_INLINE U32 spread_signs(U32 word) {
  const U32 halves = (word & 0x3FFF) | (word << 2 & 0x3FFF0000);
  return with_eighth_signs((halves & 0x007F007F) | (halves << 1 & 0x7F007F00));
}

// Writes a slab's weights. `signs(group)` has a bit for each of 32, and `Table[level]` is the weight of a
// positive level; that of a negative one is as far below the middle, which is half of `Sum`.
template <const auto& Table, uint32_t Sum, int Width, class Signs>
SURI_INLINE void write_signed(const Entries<Width>& entries, const Signs& signs, Expansion& out) {
  SURI_UNROLL for (size_t group = 0; group < 8; ++group) {
    const U32 bits = signs(group);
    SURI_UNROLL for (size_t step = 8 * group; step < 8 * group + 8; ++step) {
      const U32 positive = look_up_bytes(Table, entries.levels(step));
      out.weights(step,
                  by_bits(repeat_byte(bits, step / 2 % 4), step % 2, Sum * kEachByte - positive, positive));
    }
  }
}

// Eight times the levels of the IQ2 types, around 43.
inline constexpr int8_t kIq2Weights[16] = {51, 68, 86, 0, 68, 0, 0, 0, 86};

// For a nibble of each group, from `offset`.
template <size_t Quads>
SURI_INLINE void write_nibble_scales(Lanes block, size_t offset, Expansion& out) {
  SURI_UNROLL for (size_t quad = 0; quad < Quads; ++quad) {
    const U32 scales = odd_multiples(spread_nibbles(field<16>(block, offset, quad)));
    out.quad(quad, scales, scales);
  }
}

// For the top nibble of a word of each group.
SURI_INLINE void write_top_scales(Lanes block, size_t offset, size_t stride, Expansion& out) {
  SURI_UNROLL for (size_t quad = 0; quad < 2; ++quad) {
    const U32 scales = odd_multiples(top_nibbles(block, offset + 4 * quad * stride, stride));
    out.quad(quad, scales, scales);
  }
}

struct IQ2_XXS : Expander<LargeBlock<32, 7>, 256, 66> {
  SURI_INLINE static void expand(Lanes block, Expansion& out) {
    const Entries<8> entries(kIq2XxsCodebook,
                             [&](size_t i) { return two_bytes(block, 2 + i / 2 * 8, i % 2); });
    write_signed<kIq2Weights, 86>(
        entries, [&](size_t group) { return spread_signs(block.word(6 + 8 * group)); }, out);
    write_top_scales(block, 6, 8, out);
    out.scales(block.half(0) * 0.125F, block.half(0) * 5.375F);
  }
};

struct IQ2_XS : Expander<LargeBlock<16, 7>, 256, 74> {
  SURI_INLINE static void expand(Lanes block, Expansion& out) {
    const Entries<8> entries(kIq2XsCodebook, [&](size_t i) { return block.word(2 + 4 * i) & 0x01FF01FF; });
    const auto signs = [&](size_t group) {
      const auto two = [&](size_t word) {
        const U32 both = block.word(2 + 8 * group + 4 * word);
        return (both >> 9 & 0x7F) | (both >> 17 & 0x7F00);
      };
      return with_eighth_signs(two(0) | two(1) << 16);
    };
    write_signed<kIq2Weights, 86>(entries, signs, out);
    write_nibble_scales<4>(block, 66, out);
    out.scales(block.half(0) * 0.125F, block.half(0) * 5.375F);
  }
};

struct IQ2_S : Expander<LargeBlock<16, 7>, 256, 82> {
  SURI_INLINE static void expand(Lanes block, Expansion& out) {
    const Entries<8> entries(kIq2SCodebook, [&](size_t i) {
      return two_bytes(block, 2, i) | two_high_fields<2>(block.word(66 + i / 8 * 4), i % 8 * 4);
    });
    write_signed<kIq2Weights, 86>(
        entries, [&](size_t group) { return block.word(34 + 4 * group); }, out);
    write_nibble_scales<4>(block, 74, out);
    out.scales(block.half(0) * 0.125F, block.half(0) * 5.375F);
  }
};

struct IQ3_XXS : Expander<LargeBlock<32, 7>, 256, 98> {
  static constexpr int8_t kWeights[16] = {33, 37, 41, 45, 49, 53, 57, 62};  // twice the levels, around 31
  SURI_INLINE static void expand(Lanes block, Expansion& out) {
    const Entries<4> entries(kIq3XxsCodebook, [&](size_t i) { return two_bytes(block, 2, i); });
    write_signed<kWeights, 62>(
        entries, [&](size_t group) { return spread_signs(block.word(66 + 4 * group)); }, out);
    write_top_scales(block, 66, 4, out);
    out.scales(block.half(0) * 0.5F, block.half(0) * 15.5F);
  }
};

struct IQ3_S : Expander<LargeBlock<32, 4>, 256, 110> {
  static constexpr int8_t kWeights[16] = {8, 9, 10, 11, 12, 13, 14, 15};  // half the levels, around 7.5
  SURI_INLINE static void expand(Lanes block, Expansion& out) {
    const Entries<4> entries(kIq3SCodebook, [&](size_t i) {
      return two_bytes(block, 2, i) | two_high_fields<1>(block.word(66 + i / 16 * 4), i % 16 * 2);
    });
    write_signed<kWeights, 15>(
        entries, [&](size_t group) { return block.word(74 + 4 * group); }, out);
    write_nibble_scales<2>(block, 106, out);
    out.scales(block.half(0) * 2, block.half(0) * 15);
  }
};

// The weights are the levels, and the shift goes with the minimum: 7 or 9 eighths of the group's scale.
struct IQ1_S : Expander<LargeBlock<32, 4>, 256, 50> {
  SURI_INLINE static void expand(Lanes block, Expansion& out) {
    const auto index = [&](size_t i) {
      return two_bytes(block, 2, i) |
             two_high_fields<3>(block.word(34 + i / 4 * 4), i / 2 % 2 * 16 + i % 2 * 6);
    };
    const Entries<8> entries(kIq1Codebook, index);
    static constexpr int8_t kWeights[16] = {0, 1, 2, 0, 1, 0, 0, 0, 2};
    SURI_UNROLL for (size_t step = 0; step < 64; ++step)
        out.weights(step, look_up_bytes(kWeights, entries.levels(step)));
    static constexpr int8_t kMinimums[16] = {7, 21, 35, 49, 63, 77, 91,  105,
                                             9, 27, 45, 63, 81, 99, 117, 135 - 256};
    SURI_UNROLL for (size_t quad = 0; quad < 2; ++quad) {
      U32 tops = {};
      SURI_UNROLL for (size_t i = 0; i < 4; ++i) tops |= field<4>(block, 34, 16 * quad + 4 * i + 3)
                                                         << uint32_t(8 * i);
      out.quad(quad, odd_multiples(tops & 0x07070707), look_up_bytes(kMinimums, tops));
    }
    out.scales(block.half(0), block.half(0) * 0.125F);
  }
};

// The weights are eight times the shifted levels, around 9.
struct IQ1_M : Expander<LargeBlock<16, 5>, 256, 56> {
  static constexpr int8_t kWeights[16] = {0, 8, 16, 0, 8, 0, 0, 0, 16};
  SURI_INLINE static void expand(Lanes block, Expansion& out) {
    const Entries<8> entries(kIq1Codebook, [&](size_t i) {
      return two_bytes(block, 0, i) | two_high_fields<3, 4>(block.word(32 + i / 4 * 4), i % 4 * 8);
    });
    SURI_UNROLL for (size_t i = 0; i < 32; ++i) {
      const U32 shifts =
          repeat_byte(~block.word(32 + i / 8 * 4) >> uint32_t(2 + i % 2 * 4) & 0x02020202, i / 2 % 4);
      SURI_UNROLL for (size_t step = 2 * i; step < 2 * i + 2; ++step)
          out.weights(step, look_up_bytes(kWeights, entries.levels(step)) | shifts);
    }
    U32 half = {};
    SURI_UNROLL for (size_t quad = 0; quad < 4; ++quad) {
      const U32 bits = field<16>(block, 48, quad);
      const U32 scales =
          odd_multiples((bits & 7) | (bits << 5 & 0x700) | (bits << 10 & 0x70000) | (bits << 15 & 0x7000000));
      out.quad(quad, scales, scales);
      half |= bits >> 12 << uint32_t(4 * quad);
    }
    using Halves = uint16_t __attribute__((vector_size(2 * kLanes)));
    const Halves halves = __builtin_convertvector(half, Halves);
    out.scales(load_halves(&halves) * 0.125F, load_halves(&halves) * 1.125F);
  }
};

}  // namespace suri::cpu::SURI_ISA
