#pragma once

#include "models/import/decoder.h"

namespace suri {

// From rope_theta and rope_scaling, or from rope_parameters as transformers 5 writes them.
void import_rope(Importer& hf, int64_t head_size, const DecoderDefaults& defaults);

}  // namespace suri
