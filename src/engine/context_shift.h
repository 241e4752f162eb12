#pragma once

#include "engine/context.h"

namespace suri {

// Makes room in a full sequence by dropping half of what follows its first `keep` tokens. The later rows are
// moved where the state allows it; otherwise the kept tokens are read again. Which it is depends only on the
// model and the sizes, so that the reply does too.
class ContextShift {
 public:
  ContextShift(const Context& context, int keep, bool has_pictures);

  int keep() const { return dropped_.begin; }
  bool is_in_place() const { return in_place_; }

  Demand demand(const Sequence& sequence) const;

  // Returns the tokens that were dropped.
  RowSpan apply(Context& context, Sequence& sequence, TileReader& pictures) const;

 private:
  RowSpan dropped_;
  bool in_place_ = false;
};

}  // namespace suri
