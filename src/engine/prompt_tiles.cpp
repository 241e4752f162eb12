#include "engine/prompt_tiles.h"

#include "base/hash.h"
#include "vision/vision.h"

namespace suri {

void append_tile(std::vector<Token>& prompt, std::vector<PlacedTile>& tiles,
                 std::shared_ptr<const Tile> tile) {
  const auto first = static_cast<int>(prompt.size());
  for (int row = 0; row < tile->tokens; ++row) {
    const uint64_t parts[] = {tile->digest, static_cast<uint64_t>(row)};
    prompt.push_back(-2 - static_cast<Token>(hash_bytes(parts, sizeof parts) % INT32_MAX));
  }
  tiles.push_back({first, std::move(tile)});
}

}  // namespace suri
