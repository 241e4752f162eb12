#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "graph/backend.h"
#include "image/image.h"
#include "models/model.h"

namespace suri {

// A picture, or a part of one, at the size that the encoder reads. It becomes consecutive tokens.
struct Tile {
  Image pixels;
  int tokens = 0;
  int columns = 0;      // of the tokens' grid, if their positions have three axes; else 0
  uint64_t digest = 0;  // of the pixels and the encoder
};

// What stands for a picture in a prompt, in order: `text` with its control tokens, then `tile` if it is set.
struct ImagePiece {
  std::string text;
  std::shared_ptr<const Tile> tile;
};

struct VisionOptions {
  int least_tokens = 0;  // of a picture, where the encoder takes any size; 0 for the model's own
  int most_tokens = 0;
};

void check_vision_options(const VisionOptions& options);

// An encoder with its projector, and the way in which it takes pictures. Immutable, and safe to share between
// threads. It holds no weights, only the means to read them.
class Vision {
 public:
  virtual ~Vision() = default;

  virtual const Program& program() const = 0;
  virtual Capacity capacity() const = 0;  // for the largest tile

  // Floats that a token gives the model: its embedding, then what op::Injected reads.
  virtual int width() const = 0;

  // Whether each token of a tile sees all the others in the language model too.
  virtual bool is_bidirectional() const = 0;
  virtual int most_tile_tokens() const = 0;

  // What the model's own chat template writes for a picture. The pieces take its place.
  virtual std::string placeholder() const = 0;

  // The tiles of an outline are outlines, and cannot be encoded.
  virtual std::vector<ImagePiece> lay_out(const Image& image) const = 0;

  // Writes `tile.tokens` rows. `executor` has the program loaded with the capacity above.
  virtual void encode(Executor& executor, const Tile& tile, std::span<float> rows,
                      const std::function<bool()>& is_abandoned = {}) const = 0;
};

// Whether the checkpoint, a folder or a projector's GGUF file, holds an encoder of a supported family.
// `build_vision` may still refuse one of its settings.
bool has_vision(const Checkpoint& checkpoint);

// Refuses an encoder that does not fit the language model.
std::shared_ptr<const Vision> build_vision(const Checkpoint& checkpoint, const Model& model,
                                           const VisionOptions& options = {});

}  // namespace suri
