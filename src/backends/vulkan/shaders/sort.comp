#version 460
// Groups a step's entries by expert, in one group of threads. The workspace gets the count of tiles, then
// each tile's expert, first word and count, and then the entries. Their order within a tile changes no bit.
#define ARGUMENTS SortArguments
#include "common.glsl"

shared uint places[kMostExperts];

uint expert_of(uint entry) {
  return uint(FixedFloats(row_address(args.routing, entry / args.used, 2 * args.used)).at[entry % args.used]);
}

void main() {
  const uint entries = row_count(set_of(args.routing)) * args.used;
  for (uint expert = THREAD; expert < args.experts; expert += kGroupSize) places[expert] = 0;
  barrier();
  for (uint entry = THREAD; entry < entries; entry += kGroupSize) atomicAdd(places[expert_of(entry)], 1);
  barrier();
  if (THREAD == 0) {
    uint tiles = 0;
    uint place = 4 * (1 + entries / kTileSize + args.experts);
    for (uint expert = 0; expert < args.experts; ++expert) {
      const uint count = places[expert];
      places[expert] = place;
      for (uint done = 0; done < count; done += kTileSize)
        Vectors(frame.workspace).at[++tiles] = uvec4(expert, place + done, min(count - done, kTileSize), 0);
      place += count;
    }
    Words(frame.workspace).at[0] = tiles;
  }
  barrier();
  for (uint entry = THREAD; entry < entries; entry += kGroupSize)
    Words(frame.workspace).at[atomicAdd(places[expert_of(entry)], 1)] = entry;
}
