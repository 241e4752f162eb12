#pragma once

#include "models/model_builder.h"

namespace suri {

// What an architecture assumes of YaRN where its keys are silent.
struct YarnDefaults {
  std::optional<double> magnitude;  // in place of 1 + 0.1 ln(factor)
  bool whole_ramp_ends = true;
};

// The angles for heads of `head_size`, from the model's rope keys and the caller's overrides.
op::RopeAngles rope_angles(const Layer& layer, int head_size, const YarnDefaults& yarn = {});

// ln(factor) under YaRN, and otherwise 0.
double yarn_log_factor(const Layer& layer);

// For window layers that have a base of their own. They never see far, so nothing scales them.
op::RopeAngles window_rope_angles(const Layer& layer, int head_size);

// The pairs follow time, height and width by turns, the last two for as long as their sections last.
std::vector<uint8_t> interleaved_axes(const Layer& layer, size_t pairs);

// A section of pairs follows each of the three.
std::vector<uint8_t> sectioned_axes(const Layer& layer, size_t pairs);

}  // namespace suri
