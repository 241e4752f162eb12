#pragma once

#include "backends/cpu/kernels/expanded_slab.h"
#include "quant/codebook_blocks.h"

// The formats whose weights come from a codebook. Offsets are those of the format's block in a file.
namespace suri::cpu::SURI_ISA {

// The entries at the 16-bit indices of `Lanes` words, fetched one by one. That is quicker than a gather
// instruction at its best, and many processors' microcode makes those several times slower.
template <int Lanes>
SURI_INLINE auto fetch_entries(const uint16_t* codebook, const std::byte* indices) {
  if constexpr (Lanes == 4) {
    uint16_t entries __attribute__((vector_size(16))) = {};
    SURI_UNROLL for (size_t lane = 0; lane < 4; ++lane) {
      auto both = load<uint32_t>(indices + 4 * lane);
      asm("" : "+r"(both));  // one load is quicker than two
      entries[2 * lane] = codebook[both & 0xFFFF];
      entries[2 * lane + 1] = codebook[both >> 16];
    }
    using Words = uint32_t __attribute__((vector_size(16)));
    return Words(entries);
  } else {
    const auto low = fetch_entries<Lanes / 2>(codebook, indices);
    const auto high = fetch_entries<Lanes / 2>(codebook, indices + 2 * Lanes);
    if constexpr (Lanes == 8) {
      return __builtin_shufflevector(low, high, 0, 1, 2, 3, 4, 5, 6, 7);
    } else {
      return __builtin_shufflevector(low, high, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    }
  }
}

// The entries of a block, of `Width` values each.
template <int Width, int Size>
class Entries {
 public:
  static constexpr size_t kPairSteps = Width / 2;

  // `indices(i)` gives those of entries 2 i and 2 i + 1.
  template <class Indices>
  SURI_INLINE Entries(const uint16_t (&codebook)[Size], const Indices& indices) : codebook_(codebook) {
    SURI_UNROLL for (size_t i = 0; i < kPairs; ++i) pairs_[i] = indices(i);
    asm("" : "+m"(pairs_));  // or the compiler picks the indices out of registers
    if constexpr (kFitsRegisters) look_up_all();
  }

  // Calls `use(step, levels)` for the eight steps of a group. With a width of 8, the last two levels of a
  // step come four times as large, which a table must allow for.
  template <class Use>
  SURI_INLINE void for_each_step(size_t group, const Use& use) const {
    SURI_UNROLL for (size_t first = 0; first < 8; first += kPairSteps) {
      const U32* stored = &pairs_[group * (8 / kPairSteps) + first / kPairSteps];
      const U32 pair = kFitsRegisters
                           ? *stored
                           : fetch_entries<kLanes>(codebook_, reinterpret_cast<const std::byte*>(stored));
      SURI_UNROLL for (size_t step = 0; step < kPairSteps; ++step) use(first + step, levels(pair, step));
    }
  }

 private:
  static constexpr size_t kPairs = kSlabValues / Width / 2;
#ifdef SURI_LOOKS_UP_SHORTS
  static constexpr bool kFitsRegisters = Size <= 1024;
  [[gnu::noinline]] void look_up_all() {
    for (U32& pair : pairs_) pair = look_up_shorts<Size>(codebook_, pair);
  }
#else
  static constexpr bool kFitsRegisters = false;
  void look_up_all();
#endif

  SURI_INLINE static U32 levels(U32 pair, size_t step) {
    if constexpr (Width == 8)
      return pick_bytes(pair, step < 2 ? 0x01000100 : 0x03020302) >> uint32_t(step % 2 * 4) & 0x0C0C0303;
    const U32 entry = step == 0 ? pair & 0xFFFF : pair >> 16;
    return (entry | entry << 12) & 0x07070707;
  }

  const uint16_t* codebook_;
  U32 pairs_[kPairs];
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

// Writes a slab's weights. `signs(group)` has a bit for each of 32. `Table[level]` is the weight of a
// negative level, and `Table[15 - level]` that of a positive one.
template <const auto& Table, class Entries, class Signs>
SURI_INLINE void write_signed(const Entries& entries, const Signs& signs, Expansion& out) {
  for (size_t group = 0; group < 8; ++group) {
    const U32 bits = signs(group);
    entries.for_each_step(group, [&](size_t step, U32 levels) {
      const U32 place = by_bits(repeat_byte(bits, step / 2), step % 2, levels, levels ^ 0x0F0F0F0F);
      out.weights(8 * group + step, look_up_bytes(Table, place));
    });
  }
}

// Eight times the levels of the IQ2 types, around 43.
inline constexpr int8_t kIq2Weights[16] = {35, 18, 0, 0, 18, 0, 0, 86, 0, 0, 0, 68, 0, 86, 68, 51};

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
    const Entries<8, 256> entries(kIq2XxsCodebook,
                                  [&](size_t i) { return two_bytes(block, 2 + i / 2 * 8, i % 2); });
    write_signed<kIq2Weights>(
        entries, [&](size_t group) { return spread_signs(block.word(6 + 8 * group)); }, out);
    write_top_scales(block, 6, 8, out);
    out.scales(block.half(0) * 0.125F, block.half(0) * 5.375F);
  }
};

struct IQ2_XS : Expander<LargeBlock<16, 7>, 256, 74> {
  SURI_INLINE static void expand(Lanes block, Expansion& out) {
    const Entries<8, 512> entries(kIq2XsCodebook,
                                  [&](size_t i) { return block.word(2 + 4 * i) & 0x01FF01FF; });
    const auto signs = [&](size_t group) {
      const auto two = [&](size_t word) {
        const U32 both = block.word(2 + 8 * group + 4 * word);
        return (both >> 9 & 0x7F) | (both >> 17 & 0x7F00);
      };
      return with_eighth_signs(two(0) | two(1) << 16);
    };
    write_signed<kIq2Weights>(entries, signs, out);
    write_nibble_scales<4>(block, 66, out);
    out.scales(block.half(0) * 0.125F, block.half(0) * 5.375F);
  }
};

struct IQ2_S : Expander<LargeBlock<16, 7>, 256, 82> {
  SURI_INLINE static void expand(Lanes block, Expansion& out) {
    const Entries<8, 1024> entries(kIq2SCodebook, [&](size_t i) {
      return two_bytes(block, 2, i) | two_high_fields<2>(block.word(66 + i / 8 * 4), i % 8 * 4);
    });
    write_signed<kIq2Weights>(
        entries, [&](size_t group) { return block.word(34 + 4 * group); }, out);
    write_nibble_scales<4>(block, 74, out);
    out.scales(block.half(0) * 0.125F, block.half(0) * 5.375F);
  }
};

struct IQ3_XXS : Expander<LargeBlock<32, 7>, 256, 98> {
  static constexpr int8_t kWeights[16] = {29, 25, 21, 17, 13, 9,  5,  0,
                                          62, 57, 53, 49, 45, 41, 37, 33};  // twice the levels, around 31
  SURI_INLINE static void expand(Lanes block, Expansion& out) {
    const Entries<4, 256> entries(kIq3XxsCodebook, [&](size_t i) { return two_bytes(block, 2, i); });
    write_signed<kWeights>(
        entries, [&](size_t group) { return spread_signs(block.word(66 + 4 * group)); }, out);
    write_top_scales(block, 66, 4, out);
    out.scales(block.half(0) * 0.5F, block.half(0) * 15.5F);
  }
};

struct IQ3_S : Expander<LargeBlock<32, 4>, 256, 110> {
  static constexpr int8_t kWeights[16] = {7,  6,  5,  4,  3,  2,  1, 0,
                                          15, 14, 13, 12, 11, 10, 9, 8};  // half the levels, around 7.5
  SURI_INLINE static void expand(Lanes block, Expansion& out) {
    const Entries<4, 512> entries(kIq3SCodebook, [&](size_t i) {
      return two_bytes(block, 2, i) | two_high_fields<1>(block.word(66 + i / 16 * 4), i % 16 * 2);
    });
    write_signed<kWeights>(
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
    const Entries<8, 2048> entries(kIq1Codebook, index);
    static constexpr int8_t kWeights[16] = {0, 1, 2, 0, 1, 0, 0, 0, 2};
    for (size_t group = 0; group < 8; ++group) {
      entries.for_each_step(group, [&](size_t step, U32 levels) {
        out.weights(8 * group + step, look_up_bytes(kWeights, levels));
      });
    }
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
    const Entries<8, 2048> entries(kIq1Codebook, [&](size_t i) {
      return two_bytes(block, 0, i) | two_high_fields<3, 4>(block.word(32 + i / 4 * 4), i % 4 * 8);
    });
    for (size_t group = 0; group < 8; ++group) {
      const U32 upwards = ~block.word(32 + group / 2 * 4) >> uint32_t(group % 2 * 16);
      entries.for_each_step(group, [&](size_t step, U32 levels) {
        const U32 shifts = repeat_byte(upwards >> uint32_t(2 + step / 2 % 2 * 4) & 0x0202, step / 4);
        out.weights(8 * group + step, look_up_bytes(kWeights, levels) | shifts);
      });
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
