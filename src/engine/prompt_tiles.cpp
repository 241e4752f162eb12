#include "engine/prompt_tiles.h"

#include <algorithm>

#include "base/hash.h"
#include "vision/vision.h"

namespace suri {

int PlacedTile::end() const { return first + tile->tokens; }

void append_tile(std::vector<Token>& prompt, std::vector<PlacedTile>& tiles,
                 std::shared_ptr<const Tile> tile) {
  const auto first = static_cast<int>(prompt.size());
  for (int row = 0; row < tile->tokens; ++row) {
    const uint64_t parts[] = {tile->digest, static_cast<uint64_t>(row)};
    prompt.push_back(-2 - static_cast<Token>(hash_bytes(parts, sizeof parts) % INT32_MAX));
  }
  tiles.push_back({first, std::move(tile)});
}

std::span<const PlacedTile> tiles_from(std::span<const PlacedTile> tiles, int index) {
  return {std::ranges::upper_bound(tiles, index, {}, &PlacedTile::end), tiles.end()};
}

int cut_before_tile(std::span<const PlacedTile> tiles, int length) {
  tiles = tiles_from(tiles, length);
  return tiles.empty() ? length : std::min(length, tiles[0].first);
}

Position position_among(std::span<const PlacedTile> tiles, int index) {
  int spared = 0;
  for (const auto& [first, tile] : tiles) {
    if (first > index || tile->columns == 0) break;
    const int start = first - spared;
    const int offset = index - first;
    if (offset < tile->tokens) return {start, start + offset / tile->columns, start + offset % tile->columns};
    spared += tile->tokens - std::max(tile->columns, tile->tokens / tile->columns);
  }
  return text_position(index - spared);
}

RowSpan drop_tiles(std::vector<PlacedTile>& tiles, RowSpan rows) {
  rows.begin = cut_before_tile(tiles, rows.begin);
  if (cut_before_tile(tiles, rows.end) != rows.end) rows.end = tiles_from(tiles, rows.end)[0].end();
  std::erase_if(tiles,
                [&](const PlacedTile& tile) { return tile.first >= rows.begin && tile.first < rows.end; });
  for (PlacedTile& tile : tiles) tile.first -= tile.first >= rows.end ? rows.end - rows.begin : 0;
  return rows;
}

}  // namespace suri
