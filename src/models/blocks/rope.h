#pragma once

#include "models/model_builder.h"

namespace suri {

// The angles for heads of `head_size`, from the model's rope keys and the caller's overrides.
op::RopeAngles rope_angles(const Layer& layer, int head_size);

// For window layers that have a base of their own. They never see far, so nothing scales them.
op::RopeAngles window_rope_angles(const Layer& layer, int head_size);

// The pairs follow time, height and width by turns, the last two for as long as their sections last.
std::vector<uint8_t> interleaved_axes(const Layer& layer, size_t pairs);

}  // namespace suri
