#pragma once

#include <random>

#include "engine/request.h"
#include "vision/vision.h"

namespace suri::testing {

// Encodes a tile as noise that follows from its digest.
class NoiseVision final : public Vision {
 public:
  NoiseVision(const Model& model, bool is_bidirectional)
      : width_(model.program.passes.at(PassId::kHidden).output_width()),
        is_bidirectional_(is_bidirectional) {}

  const Program& program() const override { return program_; }
  Capacity capacity() const override { return {.tokens = 1, .context = 1}; }
  int width() const override { return width_; }
  bool is_bidirectional() const override { return is_bidirectional_; }
  int most_tile_tokens() const override { return 48; }
  std::string placeholder() const override { return "<image>"; }
  std::vector<ImagePiece> lay_out(const Image& /*image*/) const override { return {}; }

  void encode(Executor& /*executor*/, const Tile& tile, std::span<float> rows,
              const std::function<bool()>& /*is_abandoned*/) const override {
    std::mt19937 random(tile.digest);
    for (float& value : rows) value = static_cast<float>(random() % 1000) / 1000 - 0.5F;
  }

 private:
  Program program_;
  int width_;
  bool is_bidirectional_;
};

inline void add_noise_tile(Request& request, uint64_t digest, int tokens, int columns = 0) {
  append_tile(request.prompt, request.tiles, std::make_shared<Tile>(Tile{{}, tokens, columns, digest}));
}

}  // namespace suri::testing
