#pragma once

#include "engine/prompt_tiles.h"
#include "graph/backend.h"

namespace suri {

class Vision;

// An encoder of pictures, loaded on a back end.
struct LoadedVision {
  std::shared_ptr<const Vision> vision;
  std::unique_ptr<Executor> executor;

  LoadedVision(std::shared_ptr<const Vision> encoder, const Backend& backend, const WeightOptions& options);
};

// The pictures of one text. Only the tile that is to be read next is held encoded, so one that the cache
// has is never encoded at all.
class TileReader {
 public:
  TileReader() = default;
  TileReader(std::vector<PlacedTile> tiles, std::shared_ptr<LoadedVision> encoder)
      : tiles_(std::move(tiles)), encoder_(std::move(encoder)) {}

  std::span<const PlacedTile> tiles() const { return tiles_; }
  RowSpan drop(RowSpan rows) { return drop_tiles(tiles_, rows); }

  // The rest is about a sequence that has `length` tokens.

  // Encodes its next tile, unless that is done. Returns whether it had to.
  bool encode_next(int length, const std::function<bool()>& is_abandoned);

  // The length up to which one range can go on.
  int range_end(int length) const;

  // Whether that range is a tile whose tokens see each other, and so cannot be split.
  bool is_at_whole_tile(int length) const;

  int width() const;
  std::span<const float> row(int index) const;  // of a token of the encoded tile

 private:
  bool is_encoded(const PlacedTile& tile) const { return tile.tile == encoded_; }

  std::vector<PlacedTile> tiles_;
  std::shared_ptr<LoadedVision> encoder_;
  std::shared_ptr<const Tile> encoded_;
  std::vector<float> rows_;
};

}  // namespace suri
