#pragma once

#include <span>
#include <vector>

#include "graph/step.h"
#include "vision/recipe.h"

// The rows that the host gives an encoder's passes, as Recipe describes them.
namespace suri {

// For each row of the first pass: 0, the patch's row and its column. The class embedding's has zeros.
std::vector<Position> patch_positions(const Recipe& recipe, const Image& tile);

std::vector<float> patch_values(const Recipe& recipe, const Image& tile, std::span<const Position> positions);

// Empty without a table of places.
std::vector<float> place_embeddings(const Recipe& recipe, const Image& tile,
                                    std::span<const Position> positions);

// From the first pass's output, in which one hidden state has `width` values.
std::vector<float> regroup_patches(const Recipe& recipe, std::span<const float> states, int width);

}  // namespace suri
