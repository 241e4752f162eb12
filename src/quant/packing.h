#pragma once

#include <cstddef>
#include <cstdint>

namespace suri {

// Deals `Bits` bits of each value, from bit `shift`, over `bytes`: the first `run` values go to the lowest
// bits of as many bytes, the next ones above them, and so on until those bytes are full. With a run of 1 they
// lie in order.
template <int Bits, class Value, size_t Size>
void deal_bits(const Value* values, int shift, size_t run, uint8_t (&bytes)[Size]) {
  for (size_t first = 0; first < Size; first += run) {
    for (int place = 0; place < 8; place += Bits) {
      for (size_t i = first; i < first + run; ++i)
        bytes[i] |= (*values++ >> shift & ((1 << Bits) - 1)) << place;
    }
  }
}

}  // namespace suri
