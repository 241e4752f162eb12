#include "vision/patches.h"

#include <algorithm>

namespace suri {
namespace {

struct Blend {
  int lower = 0;
  int upper = 0;
  float share = 0;  // of the upper
};

// The first and the last of `count` places fall on those of the table.
Blend blend_of_places(int index, int count, int table_side) {
  const float place =
      static_cast<float>(index * (table_side - 1)) / static_cast<float>(std::max(count - 1, 1));
  const auto lower = static_cast<int>(place);
  return {lower, std::min(lower + 1, table_side - 1), place - static_cast<float>(lower)};
}

void add_weighted(const float* from, float weight, float* to, size_t count) {
  if (weight == 0) return;
  for (size_t i = 0; i < count; ++i) to[i] += weight * from[i];
}

}  // namespace

std::vector<Position> patch_positions(const Recipe& recipe, const Image& tile) {
  const int merge = recipe.merge;
  std::vector<Position> positions(recipe.leading_rows());
  for (int row = 0; row < tile.height / recipe.token_side(); ++row) {
    for (int column = 0; column < tile.width / recipe.token_side(); ++column) {
      for (int patch = 0; patch < merge * merge; ++patch)
        positions.push_back({0, row * merge + patch / merge, column * merge + patch % merge});
    }
  }
  return positions;
}

std::vector<float> patch_values(const Recipe& recipe, const Image& tile,
                                std::span<const Position> positions) {
  float levels[3][256];
  for (int channel = 0; channel < 3; ++channel) {
    for (int level = 0; level < 256; ++level) {
      levels[channel][level] =
          (static_cast<float>(level / 255.0) - recipe.mean[channel]) / recipe.deviation[channel];
    }
  }
  const size_t size = recipe.patch_size;
  std::vector<float> values(positions.size() * 3 * size * size);
  float* next = &values[3 * size * size * recipe.leading_rows()];
  for (const Position& patch : positions.subspan(recipe.leading_rows())) {
    for (size_t channel = 0; channel < 3; ++channel) {
      for (size_t y = patch[1] * size; y < (patch[1] + 1) * size; ++y) {
        const uint8_t* line = &tile.rgb[3 * (y * tile.width + patch[2] * size) + channel];
        for (size_t x = 0; x < size; ++x) *next++ = levels[channel][line[3 * x]];
      }
    }
  }
  return values;
}

std::vector<float> place_embeddings(const Recipe& recipe, const Image& tile,
                                    std::span<const Position> positions) {
  if (!recipe.places) return {};
  const size_t width = recipe.places->columns();
  const std::vector<float> table = recipe.places->to_floats();
  std::vector<float> rows(positions.size() * width);
  if (recipe.class_embedding) {
    std::ranges::copy(recipe.class_embedding->to_floats(), rows.begin());
    add_weighted(table.data(), 1, rows.data(), width);
  }
  for (size_t patch = recipe.leading_rows(); patch < positions.size(); ++patch) {
    const Blend y = blend_of_places(positions[patch][1], tile.height / recipe.patch_size, recipe.places_side);
    const Blend x = blend_of_places(positions[patch][2], tile.width / recipe.patch_size, recipe.places_side);
    const auto add = [&](int row, int column, float weight) {
      const size_t place = recipe.leading_rows() + row * recipe.places_side + column;
      add_weighted(&table[place * width], weight, &rows[patch * width], width);
    };
    add(y.lower, x.lower, (1 - y.share) * (1 - x.share));
    add(y.lower, x.upper, (1 - y.share) * x.share);
    add(y.upper, x.lower, y.share * (1 - x.share));
    add(y.upper, x.upper, y.share * x.share);
  }
  return rows;
}

std::vector<float> regroup_patches(const Recipe& recipe, std::span<const float> states, int width) {
  const size_t taps = recipe.taps;
  const size_t square = static_cast<size_t>(recipe.merge) * recipe.merge;
  states = states.subspan(taps * width * recipe.leading_rows());
  std::vector<float> rows(recipe.pools ? states.size() / square : states.size());
  const float weight = recipe.pools ? 1 / static_cast<float>(square) : 1;
  for (size_t state = 0; state < states.size() / width; ++state) {
    const size_t patch = state / taps;
    const size_t group = patch / square * taps + state % taps;
    const size_t target = recipe.pools ? group : group * square + patch % square;
    add_weighted(&states[state * width], weight, &rows[target * width], width);
  }
  return rows;
}

}  // namespace suri
