#pragma once

namespace suri {

// The largest count up to `most` that passes, or else 0. All below one that passes must pass too.
template <class Test>
int largest_passing(int most, Test passes) {
  int passing = 0;
  for (int too_many = most + 1; too_many - passing > 1;) {
    const int middle = (passing + too_many) / 2;
    (passes(middle) ? passing : too_many) = middle;
  }
  return passing;
}

}  // namespace suri
