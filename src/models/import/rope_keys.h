#pragma once

#include "models/import/decoder.h"

namespace suri {

// From rope_theta and rope_scaling, or from rope_parameters as transformers 5 writes them.
void import_rope(Importer& hf, int64_t head_size, const DecoderDefaults& defaults);

// The scaling that transformers takes for a config that names no kind.
void assume_rope(Importer& hf, const std::string& type,
                 std::initializer_list<std::pair<std::string_view, MetaValue>> parameters);

double rope_parameter(const Importer& hf, std::string_view name, double fallback);

// How many pairs follow each axis of a position.
void import_rope_sections(Importer& hf, std::vector<int64_t> usual, bool interleaved);

// transformers rotates a head's two halves against each other; GGUF's Llama has each pair side by side.
// Reorders the queries and keys, once they are moved.
void import_paired_rope(Importer& hf);

}  // namespace suri
