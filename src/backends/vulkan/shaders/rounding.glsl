// The row tasks that round: the cache write, and the quantizing of a product's input.

// As in quant/half.h, since devices differ in how they round.
uint half_bits(float value) {
  const uint sign = floatBitsToUint(value) >> 16 & 0x8000;
  const uint magnitude = floatBitsToUint(value) & 0x7FFFFFFF;
  if (magnitude >= 0x47800000) return sign | (magnitude > 0x7F800000 ? 0x7E00 : 0x7C00);
  if (magnitude < 0x38800000) return sign | uint(roundEven(abs(value) * 16777216.0));
  return sign | (magnitude - (112u << 23) + 0xFFF + (magnitude >> 13 & 1)) >> 13;
}

// As bits, so that a NaN is the largest.
uint magnitude_bits(float value) { return floatBitsToUint(value) & 0x7FFFFFFF; }

float inverse_of(float scale) { return abs(scale) < 1.17549435e-38 ? 0 : 1 / scale; }

uint packed_bytes(ivec4 codes) {
  const uvec4 bytes = (uvec4(codes) & 255) << uvec4(0, 8, 16, 24);
  return bytes.x | bytes.y | bytes.z | bytes.w;
}

// Zeros follow the head's last value.
float head_value(Plane plane, uint head, uint index) {
  if (index >= plane.size) return 0;
  return x.at[head * plane.size + index];
}

vec4 head_values(Plane plane, uint head, uint first) {
  return vec4(head_value(plane, head, first), head_value(plane, head, first + 1),
              head_value(plane, head, first + 2), head_value(plane, head, first + 3));
}

// As in quant/encode.cpp. Returns the scale's bits.
uint store_block(Words page, Plane plane, uint head, uint page_row, uint block) {
  float extreme = 0;
  ROLLED (uint i = 32; i > 0; --i) {
    const float value = head_value(plane, head, 32 * block + i - 1);
    if (magnitude_bits(value) >= magnitude_bits(extreme)) extreme = value;
  }
  const bool has_bytes = plane.type == kQ8_0;
  const float scale = has_bytes ? abs(extreme) / 127 : extreme / -8;
  const float inverse = inverse_of(scale);
  const uint words = has_bytes ? 8 : 4;
  ROLLED (uint word = 0; word < words; ++word) {
    const vec4 scaled = head_values(plane, head, 32 * block + 4 * word) * inverse;
    ivec4 codes = ivec4(scaled + sign(scaled) * 0.49999997);
    if (!has_bytes)
      codes = min(ivec4(scaled + 8.5), 15) |
              min(ivec4(head_values(plane, head, 32 * block + 4 * word + 16) * inverse + 8.5), 15) << 4;
    page.at[code_index(plane, head, page_row, block * words + word)] = packed_bytes(codes);
  }
  return magnitude_bits(extreme) >= 0x7F800000 ? 0x7E00 : half_bits(scale);
}

ARRAY(Planes, Plane, 4, readonly);

// vectors: the Plane. counts: the group.
void store() {
  const Plane plane = Planes(task.vectors[0]).at[0];
  const uint index = TOKEN(token).index;
  Words page = Words(page_of(TOKEN(token).range, task.counts[0], index));
  const uint heads = task.x.width / plane.size;
  if (plane.type == kF32 || plane.type == kF16) {
    for (uint i = THREAD; i < heads * plane.words; i += kGroupSize) {
      const uint head = i / plane.words, word = i % plane.words;
      page.at[code_index(plane, head, index % 64, word)] =
          plane.type == kF32 ? floatBitsToUint(head_value(plane, head, word))
                             : half_bits(head_value(plane, head, 2 * word)) |
                                   half_bits(head_value(plane, head, 2 * word + 1)) << 16;
    }
    return;
  }
  const uint blocks = divide_up(plane.size, 32);
  const uint pairs = divide_up(blocks, 2);
  for (uint i = THREAD; i < heads * pairs; i += kGroupSize) {
    uint scales = 0;
    ROLLED (uint block = i % pairs * 2; block < min(i % pairs * 2 + 2, blocks); ++block)
      scales |= store_block(page, plane, i / pairs, index % 64, block) << block % 2 * 16;
    page.at[scale_index(plane, i / pairs, index % 64, i % pairs * 2)] = scales;
  }
}

// Four threads turn 32 values into 12 words: the bytes, their scale, and the sum of each half.
// counts: the parts, of which a second rounds what the first left over.
void quantize() {
  const uint parts = task.counts[0];
  Words words = Words(y);
  const uint eights = task.x.width / 8;
  for (uint base = gl_WorkGroupID.x * kGroupSize; base < eights; base += STRIDE) {
    const uint eight = min(base + THREAD, eights - 1);
    vec4 low = uintBitsToFloat(Vectors(x).at[2 * eight]);
    vec4 high = uintBitsToFloat(Vectors(x).at[2 * eight + 1]);
    for (uint part = 0; part < parts; ++part) {
      const uvec4 sizes = max(floatBitsToUint(low) & 0x7FFFFFFF, floatBitsToUint(high) & 0x7FFFFFFF);
      uint largest = max(max(sizes.x, sizes.y), max(sizes.z, sizes.w));
      largest = max(largest, subgroupShuffleXor(largest, 1));
      largest = max(largest, subgroupShuffleXor(largest, 2));
      const float scale = uintBitsToFloat(largest) / 127;
      const ivec4 low_codes = ivec4(roundEven(low * inverse_of(scale)));
      const ivec4 high_codes = ivec4(roundEven(high * inverse_of(scale)));
      const ivec4 both = low_codes + high_codes;
      int sum = both.x + both.y + both.z + both.w;
      sum += subgroupShuffleXor(sum, 1);
      low -= vec4(low_codes) * scale;
      high -= vec4(high_codes) * scale;
      if (base + THREAD < eights) {
        const uint first = 12 * (eight / 4 * parts + part);
        words.at[first + eight % 4 * 2] = packed_bytes(low_codes);
        words.at[first + eight % 4 * 2 + 1] = packed_bytes(high_codes);
        y.at[first + 8 + eight % 2 * 2 + eight % 4 / 2] = eight % 2 == 0 ? scale : float(sum);
      }
    }
  }
}
