#pragma once

#include "models/export/exporter.h"

namespace suri {

// The activation, and windows with a full layer after every few.
void export_gemma(Exporter& gguf, int64_t usual_period);

// For Gemma 2 and 3, whose scale llama.cpp takes from the sizes. It knows the 27B model by its depth.
void assume_score_scale(Exporter& gguf, int layers_of_27b);

// For Gemma 3n and 4.
void export_layer_inputs(Exporter& gguf);

}  // namespace suri
