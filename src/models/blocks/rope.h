#pragma once

#include "models/model_builder.h"

namespace suri {

// The angles for heads of `head_size`, from the model's rope keys and the caller's overrides.
op::RopeAngles rope_angles(const Layer& layer, int head_size);

}  // namespace suri
