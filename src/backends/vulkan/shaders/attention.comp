#version 460
// kQueries queries that share a stored head, against a segment at a time. For the scores a thread takes a
// key, and for the values it takes two columns of a page. Groups: tiles of queries for each stored head, runs
// of tokens, pieces.
#define SHARING coherent
#include "attention.glsl"
#include "functions.glsl"
#include "planes.glsl"
#include "teams.glsl"

layout(constant_id = 0) const uint kKeyType = 1;
layout(constant_id = 1) const uint kValueType = 1;
layout(constant_id = 2) const uint kQueries = 4;
layout(constant_id = 3) const bool kIsAligned = true;  // a key's size is a multiple of 8

const uint kFours = kQueries / 4;

shared uint query_ids[kQueries];  // row * heads + head
shared int own_indices[kQueries];
shared ivec2 seen[kQueries];
shared vec2 old_totals[kQueries];
shared vec4 weights[(kSegmentRows + 4) * kFours];  // -1 where a query does not see the row

uint range;
uint stored_head;

// The four pages start in different banks.
uint weight_index(uint key, uint four) { return (key + key / 64) * kFours + four; }

float block_scale(FixedWords page, Plane plane, uint row, uint block) {
  return unpackHalf2x16(page.at[scale_index(plane, stored_head, row, block)])[block % 2];
}

vec4 codes_of(uint type, uint word, uint column) {
  if (type == kQ8_0) return vec4(ivec4(uvec4(word) << uvec4(24, 16, 8, 0)) >> 24);
  return vec4(uvec4(word >> column / 16 % 2 * 4) >> uvec4(0, 8, 16, 24) & 15) - 8;
}

uint word_of(uint type, uint column) {
  return type == kF32    ? column
         : type == kF16  ? column / 2
         : type == kQ8_0 ? column / 4
                         : column / 32 * 4 + column % 16 / 4;
}

// Eight values from `column` on.
mat2x4 read_key(uvec2 page, uint row, uint column) {
  const uint word = word_of(kKeyType, column);
  const uint index =
      layer.keys.first + stored_head * layer.keys.head_stride + word / 4 * 256 + row * 4 + word % 4;
  if (kKeyType == kF32)
    return mat2x4(uintBitsToFloat(FixedVectors(page).at[index / 4]),
                  uintBitsToFloat(FixedVectors(page).at[index / 4 + 64]));
  if (kKeyType == kF16) {
    const uvec4 halves = FixedVectors(page).at[index / 4];
    return mat2x4(unpackHalf2x16(halves.x), unpackHalf2x16(halves.y), unpackHalf2x16(halves.z),
                  unpackHalf2x16(halves.w));
  }
  const uvec2 codes = FixedPairs(page).at[index / 2];
  return mat2x4(codes_of(kKeyType, codes.x, column), codes_of(kKeyType, codes.y, column)) *
         block_scale(FixedWords(page), layer.keys, row, column / 32);
}

// Two values from `column` on.
vec2 read_value(FixedWords page, uint row, uint column) {
  const uint index = layer.values.first + stored_head * layer.values.head_stride + row * layer.values.words +
                     word_of(kValueType, column);
  if (kValueType == kF32) return uintBitsToFloat(uvec2(page.at[index], page.at[index + 1]));
  if (kValueType == kF16) return unpackHalf2x16(page.at[index]);
  const vec4 codes = codes_of(kValueType, page.at[index], column);
  return (column % 4 == 0 ? codes.xy : codes.zw) * block_scale(page, layer.values, row, column / 32);
}

vec4 read_query(uvec2 address, uint column) {
  if (kIsAligned) return uintBitsToFloat(FixedVectors(address).at[column / 4]);
  vec4 values = vec4(0);
  UNROLLED (i, 4) {
    if (column + i < layer.keys.size) values[i] = FixedFloats(address).at[column + i];
  }
  return values;
}

vec4 scores[kFours];

void find_scores(int key) {
  const uvec2 page = page_of(range, layer.group, key);
  for (uint column = 0; column < layer.keys.size; column += 8) {
    const mat2x4 part = read_key(page, key % 64, column);
    UNROLLED (query, kQueries) {
      const uvec2 address = row_address(args.queries, query_ids[query], layer.keys.size);
      float sum = scores[query / 4][query % 4];
      UNROLLED (i, 2) {
        const vec4 q = read_query(address, column + 4 * i);
        sum = fma(q.w, part[i].w, fma(q.z, part[i].z, fma(q.y, part[i].y, fma(q.x, part[i].x, sum))));
      }
      scores[query / 4][query % 4] = sum;
    }
  }
  UNROLLED (query, kQueries) {
    float score = scores[query / 4][query % 4] * layer.scale;
    if (layer.softcap != 0) score = layer.softcap * exact_tanh(score / layer.softcap);
    const int most = layer.max_distance;
    const uint distance = most + clamp(key - own_indices[query], -most, most);
    scores[query / 4][query % 4] =
        score + value_or(layer.biases, query_ids[query] % layer.heads * (2 * most + 1) + distance, 0);
  }
}

bool sees_some(uint query, int first, int end) { return max(seen[query].x, first) < min(seen[query].y, end); }

vec4 tops[kFours];
vec4 sums[kFours];

void find_weights(int key) {
  UNROLLED (four, kFours) {
    bvec4 is_seen;
    UNROLLED (i, 4) is_seen[i] = sees_some(4 * four + i, key, key + 1);
    tops[four] = team_reduce(mix(vec4(kLowest), scores[four], is_seen), kGroupSize, true);
    const vec4 own = exp(scores[four] - tops[four]);
    weights[weight_index(THREAD, four)] = mix(vec4(-1), own, is_seen);
    sums[four] = team_reduce(mix(vec4(0), own, is_seen), kGroupSize, false);
  }
}

vec4 evens[kFours];
vec4 odds[kFours];

// A hidden row may hold anything, even NaN, so it is left out and not multiplied by 0.
void weigh_values(int first, int end, uint column) {
  UNROLLED (four, kFours) evens[four] = odds[four] = vec4(0);
  if (first >= end || column >= layer.values.size) return;
  FixedWords page = FixedWords(page_of(range, layer.group, first));
  for (int key = first; key < end; ++key) {
    const vec2 value = read_value(page, key % 64, column);
    UNROLLED (four, kFours) {
      const vec4 weight = weights[weight_index(key % kSegmentRows, four)];
      const bvec4 is_hidden = lessThan(weight, vec4(0));
      evens[four] = mix(fma(weight, value.xxxx, evens[four]), evens[four], is_hidden);
      odds[four] = mix(fma(weight, value.yyyy, odds[four]), odds[four], is_hidden);
    }
  }
}

// `totals` are the segment's highest score and the sum of its weights.
void add_to_piece(uint query, int first, uint column, vec2 values, vec2 totals) {
  const uint size = layer.values.size;
  Floats piece = piece_of(query_ids[query], gl_WorkGroupID.z);
  if (args.pieces == 1 && seen[query].x < first) {
    const vec2 factors = fold_factors(old_totals[query].x, totals.x);
    values = vec2(fold(factors, piece.at[column], values.x), fold(factors, piece.at[column + 1], values.y));
    totals = vec2(max(old_totals[query].x, totals.x), fold(factors, old_totals[query].y, totals.y));
  }
  piece.at[column] = values.x;
  if (column + 1 < size) piece.at[column + 1] = values.y;
  if (column > 0) return;
  piece.at[size] = totals.x;
  piece.at[size + 1] = totals.y;
}

void attend(int first, ivec2 rows) {
  const int end = first + int(kSegmentRows);
  const uint size = layer.values.size;
  if (THREAD < kQueries && args.pieces == 1 && seen[THREAD].x < first)
    old_totals[THREAD] =
        vec2(piece_of(query_ids[THREAD], 0).at[size], piece_of(query_ids[THREAD], 0).at[size + 1]);
  const int key = first + int(THREAD);
  UNROLLED (four, kFours) scores[four] = vec4(0);
  if (key >= rows.x && key < rows.y) find_scores(key);
  find_weights(key);
  barrier();

  const int page_first = first + int(THREAD % 4 * 64);
  for (uint base = 0; base < size; base += kGroupSize / 2) {
    const uint column = base + THREAD / 4 * 2;
    weigh_values(max(page_first, rows.x), min(page_first + 64, rows.y), column);
    UNROLLED (four, kFours) {
      // The threads of a quad each write one of the four queries.
      vec2 own = vec2(0);
      UNROLLED (i, 4) {
        const vec2 pair = vec2(quad_sum(evens[four][i]), quad_sum(odds[four][i]));
        if (i == THREAD % 4) own = pair;
      }
      const uint query = 4 * four + THREAD % 4;
      if (column < size && sees_some(query, first, end))
        add_to_piece(query, first, column, own, vec2(tops[four][THREAD % 4], sums[four][THREAD % 4]));
    }
  }
  memoryBarrierBuffer();
  barrier();
}

void main() {
  layer = AttentionLayers(args.layer).at[0];
  const uint set = set_of(args.y);
  if (gl_WorkGroupID.y >= HEADER.runs[set]) return;
  const uvec2 run = FixedPairs(plus(frame.step, HEADER.runs_at[set])).at[gl_WorkGroupID.y];
  const uint sharers = layer.heads / layer.stored_heads;
  const uint first_query = gl_WorkGroupID.x / layer.stored_heads * kQueries;
  if (first_query >= run.y * sharers) return;
  const uint count = min(run.y * sharers - first_query, kQueries);
  stored_head = gl_WorkGroupID.x % layer.stored_heads;
  range = TOKEN(token_of(set, run.x)).range;
  if (THREAD < kQueries) {
    const uint query = first_query + min(THREAD, count - 1);
    const uint row = run.x + query / sharers;
    query_ids[THREAD] = row * layer.heads + stored_head * sharers + query % sharers;
    own_indices[THREAD] = TOKEN(token_of(set, row)).index;
    seen[THREAD] = THREAD < count ? rows_seen(token_of(set, row)) : ivec2(0);
  }
  barrier();

  const ivec2 rows = ivec2(seen[0].x, seen[count - 1].y);
  const uint first = first_segment_of(range) + args.first_segment + gl_WorkGroupID.z;
  const uint end = min(first + args.segments, divide_up(rows.y, kSegmentRows));
  for (uint segment = max(first, rows.x / kSegmentRows); segment < end; ++segment)
    attend(int(segment * kSegmentRows), rows);
}
