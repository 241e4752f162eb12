#pragma once

#include "models/import/importer.h"

namespace suri {

// What all Gemmas share, after their own defaults are assumed.
void import_gemma(Importer& hf, double rope_base);

// For Gemma 2 and 3: gains as their distance from 1, and a scale of the scores by query_pre_attn_scalar.
void import_early_gemma(Importer& hf);

// For Gemma 3n and 4: shared cache layers, and an input for each layer.
void import_layer_inputs(Importer& hf);

}  // namespace suri
