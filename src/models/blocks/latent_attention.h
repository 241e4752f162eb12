#pragma once

#include "models/model_builder.h"

namespace suri {

// DeepSeek's attention, in which all heads read one compressed row and one rotated key for each token. Only
// those are cached: each head's projection of them is applied to its query and to its result.
Value latent_attention(const Layer& layer, Value x, RopeStyle style);

}  // namespace suri
