// Reads a matrix of any type in units: 32 quantized weights as bytes with their scales, or 8 floats.
// quant/blocks.h has the blocks, and panels.h how they lie here.

layout(constant_id = 0) const uint kType = 0;
layout(constant_id = 1) const uint kBlockSize = 8;
layout(constant_id = 2) const uint kWideFirst = 0;
layout(constant_id = 3) const uint kWideWords = 2;
layout(constant_id = 4) const uint kNarrowBytes = 0;

const bool kIsFloat = kType == kF32 || kType == kF16 || kType == kBF16;
const uint kUnitSize = kIsFloat ? 8 : 32;

// A weight is code * scale + offset, where each half has a scale and an offset. For an input, `scales` has
// its one scale and `offsets` the sum of each half.
struct Unit {
  uvec4 low;
  uvec4 high;
  vec2 scales;
  vec2 offsets;
};

struct MatrixRow {
  uvec2 panel;
  uint lane;
  uint blocks;
};

// Rows from `rows` on are not there.
MatrixRow matrix_row(uvec2 pieces, uint piece_shift, uint part, uint rows, uint row, uint columns) {
  const uint blocks = divide_up(columns, kBlockSize);
  const uint panel_bytes = kPanelRows * (16 * blocks * kWideWords + 4 * divide_up(blocks * kNarrowBytes, 4));
  const uint piece = part * divide_up(rows, 1 << piece_shift) + (row >> piece_shift);
  const uint panel = (row & ((1 << piece_shift) - 1)) / kPanelRows;
  return MatrixRow(plus(FixedPairs(pieces).at[piece], panel * panel_bytes), row % kPanelRows, blocks);
}

// The block that is being read. The functions below take offsets into it as it lies in a file.
MatrixRow unit_row;
uint unit_block;

uint wide_index(uint offset) {
  return (unit_block * kWideWords + (offset - kWideFirst) / 16) * kPanelRows + unit_row.lane;
}

uvec4 wide_at(uint offset) { return FixedVectors(unit_row.panel).at[wide_index(offset)]; }
uint word_at(uint offset) {
  return FixedWords(unit_row.panel).at[4 * wide_index(offset) + (offset - kWideFirst) / 4 % 4];
}

uint short_at(uint offset) {
  if (offset - kWideFirst < 16 * kWideWords) return word_at(offset) >> (offset - kWideFirst) % 4 * 8 & 0xFFFF;
  const uint byte = unit_block * kNarrowBytes + (offset < kWideFirst ? offset : offset - 16 * kWideWords);
  const uint word = unit_row.blocks * kWideWords * 4 + byte / 4;
  return FixedWords(unit_row.panel).at[word * kPanelRows + unit_row.lane] >> byte % 4 * 8 & 0xFFFF;
}

uint byte_at(uint offset) { return short_at(offset) & 255; }
uint two_shorts_at(uint offset) { return short_at(offset) | short_at(offset + 2) << 16; }
float half_at(uint offset) { return unpackHalf2x16(short_at(offset)).x; }

const uint kEachByte = 0x01010101;

// The lowest four bits, one to a byte; and the lowest sixteen.
uint spread(uint bits) { return (bits & 15) * 0x00204081 & kEachByte; }
uvec4 spread_all(uint bits) {
  return uvec4(spread(bits), spread(bits >> 4), spread(bits >> 8), spread(bits >> 12));
}

Unit nibbles_of(uvec4 bytes) {
  return Unit(bytes & 15 * kEachByte, bytes >> 4 & 15 * kEachByte, vec2(0), vec2(0));
}

// A field of each of 32 bytes.
Unit fields_at(uint offset, uint shift, uint mask) {
  return Unit(wide_at(offset) >> shift & mask * kEachByte, wide_at(offset + 16) >> shift & mask * kEachByte,
              vec2(0), vec2(0));
}

void add_high_bits(inout Unit unit, Unit bits, uint shift) {
  unit.low |= bits.low << shift;
  unit.high |= bits.high << shift;
}

// Subtracts `zero` from each byte.
Unit centred(Unit unit, uint zero, vec2 scales) {
  const uint kSigns = 128 * kEachByte;
  return Unit((unit.low | kSigns) - zero * kEachByte ^ kSigns,
              (unit.high | kSigns) - zero * kEachByte ^ kSigns, scales, vec2(0));
}

Unit small_block() {
  if (kType == kQ8_0) return Unit(wide_at(2), wide_at(18), vec2(half_at(0)), vec2(0));
  Unit unit = nibbles_of(wide_at(kWideFirst));
  if (kType == kQ5_0 || kType == kQ5_1) {
    unit.low |= spread_all(short_at(kWideFirst - 4)) << 4;
    unit.high |= spread_all(short_at(kWideFirst - 2)) << 4;
  }
  if (kType == kQ4_0 || kType == kQ5_0) return centred(unit, kType == kQ4_0 ? 8 : 16, vec2(half_at(0)));
  return Unit(unit.low, unit.high, vec2(half_at(0)), vec2(half_at(2)));
}

// The codebook has the values of both nibbles of each byte.
Unit looked_up_nibbles(uint index) {
  const uvec4 bytes = wide_at(kWideFirst + 16 * index);
  Unit unit = Unit(uvec4(0), uvec4(0), vec2(0), vec2(0));
  UNROLLED (i, 16) {
    const uint both = FixedWords(args.codebook).at[bytes[i / 4] >> i % 4 * 8 & 255];
    unit.low[i / 4] |= (both & 255) << i % 4 * 8;
    unit.high[i / 4] |= both >> 8 << i % 4 * 8;
  }
  float scale = kType == kMXFP4 ? ldexp(0.5, int(byte_at(0)) - 127) : half_at(0);
  if (kType == kIQ4_XS)
    scale *= int(byte_at(4 + index / 2) >> index % 2 * 4 & 15 | (short_at(2) >> 2 * index & 3) << 4) - 32;
  unit.scales = vec2(scale);
  return unit;
}

Unit q4_or_q5_k(uint index) {
  const uvec4 head = wide_at(0);
  const uvec3 bytes = head.yzw >> index % 4 * 8 & 255;
  const uvec2 sub = index < 4 ? bytes.xy & 63 : uvec2(bytes.z & 15, bytes.z >> 4) | bytes.xy >> 6 << 4;
  const vec2 factors = unpackHalf2x16(head.x) * vec2(sub);
  Unit unit = fields_at((kType == kQ4_K ? 16 : 48) + index / 2 * 32, index % 2 * 4, 15);
  if (kType == kQ5_K) add_high_bits(unit, fields_at(16, index, 1), 4);
  return Unit(unit.low, unit.high, factors.xx, -factors.yy);
}

Unit pairs_at(uint offset, uint index) { return fields_at(offset + index / 4 * 32, index % 4 * 2, 3); }
uvec2 two_bytes_at(uint offset) { return uvec2(short_at(offset)) >> uvec2(0, 8) & 255; }

Unit q6_k(uint index) {
  Unit unit = fields_at(index / 4 * 64 + index % 2 * 32, index / 2 % 2 * 4, 15);
  add_high_bits(unit, pairs_at(128, index), 4);
  return centred(unit, 32, half_at(208) * vec2(ivec2(two_bytes_at(192 + 2 * index) << 24) >> 24));
}

Unit q3_k(uint index) {
  Unit unit = pairs_at(32, index);
  add_high_bits(unit, fields_at(0, index, 1), 2);
  const uvec2 low = two_bytes_at(96 + index % 4 * 2) >> index / 4 * 4 & 15;
  const uvec2 high = two_bytes_at(104 + index % 2 * 2) >> index / 2 * 2 & 3;
  return centred(unit, 4, half_at(108) * vec2(ivec2(low | high << 4) - 32));
}

Unit q2_k(uint index) {
  const Unit unit = pairs_at(16, index);
  const uvec2 sub = two_bytes_at(2 * index);
  return Unit(unit.low, unit.high, half_at(80) * vec2(sub & 15), -half_at(82) * vec2(sub >> 4));
}

// Of each byte, the digit in base 3 that `power` brings to the front.
uvec4 trits(uvec4 bytes, uvec4 power) {
  const uint kEven = 0x00FF00FF;
  return ((bytes & kEven) * power & kEven) * 3 >> 8 & 0x00030003 |
         ((bytes >> 8 & kEven) * power & kEven) * 3 & 0x03000300;
}

uvec4 power_of_three(uint n) { return uvec4(n == 4 ? 81 : 0x1B090301 >> 8 * n & 255); }

Unit tq1_0(uint index) {
  const bool is_first_run = index < 5;
  const uint digit = is_first_run ? index : 2 * (index - 5);
  Unit unit;
  unit.low = trits(wide_at(is_first_run ? 0 : 32), power_of_three(digit));
  unit.high = index == 7
                  ? trits(uvec4(two_shorts_at(48)), uvec4(1, 3, 9, 27))
                  : trits(wide_at(is_first_run ? 16 : 32), power_of_three(is_first_run ? digit : digit + 1));
  return centred(unit, 1, vec2(half_at(52)));
}

Unit q1_0(uint index) {
  const uint bits = word_at(2 + 4 * index);
  return centred(Unit(spread_all(bits) * 2, spread_all(bits >> 16) * 2, vec2(0), vec2(0)), 1,
                 vec2(half_at(0)));
}

uvec4 bytes_of(uint word) { return uvec4(word) >> uvec4(0, 8, 16, 24) & 255; }
vec2 odd_multiples(float scale, uvec2 numbers) { return scale * vec2(2 * numbers + 1); }

Unit entries_of_eight(uvec4 indices) {
  FixedPairs book = FixedPairs(args.codebook);
  return Unit(uvec4(book.at[indices.x], book.at[indices.y]), uvec4(book.at[indices.z], book.at[indices.w]),
              vec2(0), vec2(0));
}

uvec4 entries_of_four(uvec4 indices) {
  FixedWords book = FixedWords(args.codebook);
  return uvec4(book.at[indices.x], book.at[indices.y], book.at[indices.z], book.at[indices.w]);
}

uint with_eighth_signs(uvec4 sevens) {
  const uvec4 bytes = (sevens & 127 | (uvec4(bitCount(sevens & 127)) & 1) << 7) << uvec4(0, 8, 16, 24);
  return bytes.x | bytes.y | bytes.z | bytes.w;
}

// No level is 0, so negating one carries nothing into the next.
Unit with_signs(Unit unit, uint signs, vec2 scales) {
  const uvec4 low = spread_all(signs);
  const uvec4 high = spread_all(signs >> 16);
  return Unit((unit.low ^ low * 255) + low, (unit.high ^ high * 255) + high, scales, vec2(0));
}

// The codebook holds eight times the levels.
Unit iq2(uint index) {
  uvec4 indices;
  uint signs;
  uvec2 numbers;
  if (kType == kIQ2_XXS) {
    const uint rest = word_at(6 + 8 * index);
    indices = bytes_of(word_at(2 + 8 * index));
    signs = with_eighth_signs(uvec4(rest) >> uvec4(0, 7, 14, 21));
    numbers = uvec2(rest >> 28);
  } else if (kType == kIQ2_XS) {
    const uvec4 eights = uvec2(word_at(2 + 8 * index), word_at(6 + 8 * index)).xxyy >> uvec4(0, 16, 0, 16);
    indices = eights & 511;
    signs = with_eighth_signs(eights >> 9);
    numbers = uvec2(byte_at(66 + index)) >> uvec2(0, 4) & 15;
  } else {
    indices = bytes_of(word_at(2 + 4 * index)) | (uvec4(byte_at(66 + index)) >> uvec4(0, 2, 4, 6) & 3) << 8;
    signs = word_at(34 + 4 * index);
    numbers = uvec2(byte_at(74 + index)) >> uvec2(0, 4) & 15;
  }
  return with_signs(entries_of_eight(indices), signs, odd_multiples(half_at(0), numbers) / 8);
}

// The codebook holds twice the levels.
Unit iq3(uint index) {
  const uint high = kType == kIQ3_S ? byte_at(66 + index) : 0;
  Unit unit;
  unit.low = entries_of_four(bytes_of(word_at(2 + 8 * index)) | (uvec4(high) >> uvec4(0, 1, 2, 3) & 1) << 8);
  unit.high = entries_of_four(bytes_of(word_at(6 + 8 * index)) | (uvec4(high) >> uvec4(4, 5, 6, 7) & 1) << 8);
  const uint rest = kType == kIQ3_S ? two_shorts_at(74 + 4 * index) : word_at(66 + 4 * index);
  const uint signs = kType == kIQ3_S ? rest : with_eighth_signs(uvec4(rest) >> uvec4(0, 7, 14, 21));
  const uint number = kType == kIQ3_S ? byte_at(106 + index / 2) >> index % 2 * 4 & 15 : rest >> 28;
  return with_signs(unit, signs, odd_multiples(half_at(0), uvec2(number)) / 2);
}

// The codebook holds eight times the levels, plus 8, so that the shift is 1.
Unit iq1(uint index) {
  uvec4 high;  // three bits of each index, and the sign of its shift
  vec2 scales;
  if (kType == kIQ1_S) {
    const uint group = short_at(34 + 2 * index);
    high = uvec4(group) >> uvec4(0, 3, 6, 9) & 7 | group >> 15 << 3;
    scales = odd_multiples(half_at(0), uvec2(group >> 12 & 7));
  } else {
    high = uvec4(short_at(32 + 2 * index)) >> uvec4(0, 4, 8, 12) & 15;
    const uvec4 nibbles =
        uvec4(short_at(48), short_at(50), short_at(52), short_at(54)) >> 12 << uvec4(0, 4, 8, 12);
    const float scale = unpackHalf2x16(nibbles.x | nibbles.y | nibbles.z | nibbles.w).x;
    scales = odd_multiples(scale, uvec2(short_at(48 + index / 2 * 2) >> index % 2 * 6) >> uvec2(0, 3) & 7);
  }
  Unit unit = entries_of_eight(bytes_of(word_at(kWideFirst + 4 * index)) | (high & 7) << 8);
  const uvec4 shifts = (1 - (high >> 3)) * 2 * kEachByte;
  unit.low += shifts.xxyy;
  unit.high += shifts.zzww;
  return centred(unit, 9, scales / 8);
}

uvec4 widened(uvec2 halves) {
  if (kType == kBF16) return halves.xxyy << uvec4(16, 0, 16, 0) & 0xFFFF0000;
  return floatBitsToUint(vec4(unpackHalf2x16(halves.x), unpackHalf2x16(halves.y)));
}

Unit read_unit(MatrixRow row, uint unit) {
  unit_row = row;
  unit_block = unit / (kBlockSize / kUnitSize);
  const uint index = unit % (kBlockSize / kUnitSize);
  if (kType == kF32) return Unit(wide_at(0), wide_at(16), vec2(0), vec2(0));
  if (kIsFloat) return Unit(widened(wide_at(0).xy), widened(wide_at(0).zw), vec2(0), vec2(0));
  if (kType == kIQ4_NL || kType == kIQ4_XS || kType == kMXFP4) return looked_up_nibbles(index);
  if (kBlockSize == 32) return small_block();
  if (kType == kQ4_K || kType == kQ5_K) return q4_or_q5_k(index);
  if (kType == kQ6_K) return q6_k(index);
  if (kType == kQ3_K) return q3_k(index);
  if (kType == kQ2_K) return q2_k(index);
  if (kType == kTQ2_0) return centred(pairs_at(0, index), 1, vec2(half_at(64)));
  if (kType == kTQ1_0) return tq1_0(index);
  if (kType == kQ1_0) return q1_0(index);
  if (kType == kIQ1_S || kType == kIQ1_M) return iq1(index);
  if (kType == kIQ3_XXS || kType == kIQ3_S) return iq3(index);
  return iq2(index);
}
