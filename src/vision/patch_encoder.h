#pragma once

#include "vision/recipe.h"
#include "vision/vision.h"

namespace suri {

// `identity` tells this encoder from others, and goes into the digest of each tile.
std::shared_ptr<const Vision> make_patch_encoder(Program program, Recipe recipe, uint64_t identity);

}  // namespace suri
