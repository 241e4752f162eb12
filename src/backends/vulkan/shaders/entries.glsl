// An entry is row * fan + choice: one input to multiply by one part of a matrix.

uint input_of(uint entry) { return args.entries.x_fan == 1 ? entry / args.entries.fan : entry; }

// The choice's expert, or with `half_index` 1 its weight.
float routed(uint entry, uint half_index) {
  const uint fan = args.entries.fan;
  return FixedFloats(row_address(args.entries.routing, entry / fan, 2 * fan))
      .at[half_index * fan + entry % fan];
}

uint part_of(uint entry) {
  if (args.entries.parts == kPartByRouting) return uint(routed(entry, 0));
  return entry % args.entries.fan;
}

float weighed(float product, uint entry) {
  if (args.entries.weighs == 0) return product;
  return product * routed(entry, 1);
}
