#pragma once

#include "models/model_builder.h"

namespace suri {

// What a NextN layer reads: a token, and the hidden state from which the model predicted it.
inline Value draft_input(const Layer& layer) {
  const Value token = layer.rms_norm("nextn.enorm", layer.model().embed("token_embd"));
  const Value hidden = layer.rms_norm("nextn.hnorm", layer.graph().add(op::Hidden{token.width()}));
  return layer.linear("nextn.eh_proj", join(token, hidden), token.width());
}

inline void draft_output(const Layer& layer, Value x) {
  ModelBuilder& model = layer.model();
  model.draft_logits(layer.has("nextn.shared_head_norm") ? layer.rms_norm("nextn.shared_head_norm", x)
                                                         : model.rms_norm("output_norm", x));
}

}  // namespace suri
