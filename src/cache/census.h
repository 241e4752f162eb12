#pragma once

#include "cache/sequence.h"

namespace suri {

// Tells whether some sequences could all grow to their planned lengths at once, if all else were evicted.
// Only the groups that keep their pages count: the others are sized for the most sequences that may run.
class Census {
 public:
  explicit Census(const Pools& pools);

  void clear();
  void add(const Sequence& sequence, int length, int source_length);
  bool fits() const;

 private:
  const Pools& pools_;
  std::vector<std::vector<bool>> seen_;  // for each group and page
  Demand total_;
};

}  // namespace suri
