#pragma once

#include <memory>
#include <span>
#include <vector>

#include "graph/step.h"

namespace suri {

struct Tile;

// A tile's place among the tokens of a prompt.
struct PlacedTile {
  int first = 0;
  std::shared_ptr<const Tile> tile;

  int end() const;
};

// A tile's tokens are negative, and follow from its digest, so the cache tells pictures apart as it does
// words.
void append_tile(std::vector<Token>& prompt, std::vector<PlacedTile>& tiles,
                 std::shared_ptr<const Tile> tile);

inline bool is_image_token(Token token) { return token < 0; }

// The tiles that end after the token at `index`.
std::span<const PlacedTile> tiles_from(std::span<const PlacedTile> tiles, int index);

// The start of the tile that a cut at `length` would split; else `length`.
int cut_before_tile(std::span<const PlacedTile> tiles, int length);

// A tile with a grid takes only as many positions as its longer side has tokens.
Position position_among(std::span<const PlacedTile> tiles, int index);

// Widens `rows` to whole tiles, takes those out, and moves the later ones up.
RowSpan drop_tiles(std::vector<PlacedTile>& tiles, RowSpan rows);

}  // namespace suri
