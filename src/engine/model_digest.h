#pragma once

#include <array>
#include <cstdint>

#include "models/model.h"

namespace suri {

using Digest = std::array<uint64_t, 2>;

// Tells apart any two models that could leave different state: by their settings and by every byte of
// their weights, which it reads once more. It is the same wherever the files lie.
Digest model_digest(const Model& model, int threads);

}  // namespace suri
