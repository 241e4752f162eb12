#pragma once

#include <memory>
#include <vector>

#include "base/types.h"

namespace suri {

struct Tile;

// A tile's place among the tokens of a prompt.
struct PlacedTile {
  int first = 0;
  std::shared_ptr<const Tile> tile;
};

// A tile's tokens are negative, and follow from its digest, so the cache tells pictures apart as it does
// words.
void append_tile(std::vector<Token>& prompt, std::vector<PlacedTile>& tiles,
                 std::shared_ptr<const Tile> tile);

inline bool is_image_token(Token token) { return token < 0; }

}  // namespace suri
