#include "engine/tile_reader.h"

#include <climits>

#include "vision/vision.h"

namespace suri {

LoadedVision::LoadedVision(std::shared_ptr<const Vision> encoder, const Backend& backend,
                           const WeightOptions& options)
    : vision(std::move(encoder)),
      executor(backend.load(vision->program(), vision->capacity(),
                            {.use_file = options.use_file, .lock = options.lock})) {}

bool TileReader::encode_next(int length, const std::function<bool()>& is_abandoned) {
  const std::span<const PlacedTile> ahead = tiles_from(tiles_, length);
  if (!ahead.empty() && is_encoded(ahead[0])) return false;
  encoded_ = nullptr;
  rows_ = std::vector<float>();
  if (ahead.empty()) return false;
  rows_.resize(static_cast<size_t>(ahead[0].tile->tokens) * width());
  encoder_->vision->encode(*encoder_->executor, *ahead[0].tile, rows_, is_abandoned);
  if (!is_abandoned()) encoded_ = ahead[0].tile;
  return true;
}

int TileReader::range_end(int length) const {
  const std::span<const PlacedTile> ahead = tiles_from(tiles_, length);
  if (ahead.empty()) return INT_MAX;
  if (!is_encoded(ahead[0])) return std::max(ahead[0].first, length);
  if (encoder_->vision->is_bidirectional()) return length < ahead[0].first ? ahead[0].first : ahead[0].end();
  return ahead.size() > 1 ? ahead[1].first : INT_MAX;
}

bool TileReader::is_at_whole_tile(int length) const {
  const std::span<const PlacedTile> ahead = tiles_from(tiles_, length);
  return !ahead.empty() && ahead[0].first <= length && is_encoded(ahead[0]) &&
         encoder_->vision->is_bidirectional();
}

int TileReader::width() const { return encoder_->vision->width(); }

std::span<const float> TileReader::row(int index) const {
  const size_t offset = index - tiles_from(tiles_, index)[0].first;
  return std::span(rows_).subspan(offset * width(), width());
}

}  // namespace suri
