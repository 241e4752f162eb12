#pragma once

#include "models/blocks/attention.h"

namespace suri {

// The embedding, times the root of its width.
Value scaled_embedding(ModelBuilder& model);

// Gemma 2 and 3: norms before and after each block.
void sandwich_decoder(ModelBuilder& model, const AttentionOptions& options, float usual_softcap);

// Gemma 3n's and 4's attention. Values are normalised too, and the last layers store nothing: each reads the
// rows of the last earlier layer of its kind.
class SharingAttention {
 public:
  SharingAttention(ModelBuilder& model, int full_every);

  Value operator()(const Layer& layer, Value x);

 private:
  int full_every_;
  int storing_layers_;
  StateId last_state_[2] = {kAbsent, kAbsent};  // of the full layers, and of those with a window
};

// A narrow input for each layer, from a second embedding and a projection of the first.
class LayerInputs {
 public:
  LayerInputs(ModelBuilder& model, Value embedding);

  bool empty() const { return size_ == 0; }

  // What the layer's input adds, gated by x.
  Value gated_by(const Layer& layer, Value x, Activation function) const;

 private:
  int size_;
  Value all_;
};

}  // namespace suri
