#pragma once

#include <array>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "formats/tensor.h"
#include "image/image.h"

namespace suri {

inline constexpr int kMaxTilePatches = 1 << 16;
inline constexpr int kMaxTilePixels = 1 << 25;

// Text with its control tokens, and then a tile unless that is empty.
struct Cut {
  std::string text;
  Image pixels;
};

// What the host does around a family's two passes.
//
// PassId::kHidden has a row for each patch, and a square of `merge` by `merge` patches lies in consecutive
// rows. It reads a patch's values, [channel][row][column], with op::Hidden, and what is added for its place
// with op::Injected. It gives `taps` hidden states side by side. PassId::kProject has a row for each square,
// and reads with op::Injected its patches' states, [tap][patch][width], or their means if it `pools`.
struct Recipe {
  int patch_size = 0;
  int merge = 1;
  int taps = 1;
  bool pools = false;
  std::array<float, 3> mean{};
  std::array<float, 3> deviation{};

  // A row for each place of a square grid, which is stretched over a tile's. With a class embedding, a first
  // row is that of a further patch, which is attended to and gives no token.
  std::optional<Tensor> places;
  int places_side = 0;
  std::optional<Tensor> class_embedding;

  int most_tile_tokens = 0;
  bool has_axes = false;  // the language model knows each token's row and column
  bool is_bidirectional = false;
  std::string placeholder;
  std::function<std::vector<Cut>(const Image&)> cut;

  int token_side() const { return patch_size * merge; }  // in pixels
  int leading_rows() const { return class_embedding ? 1 : 0; }
};

}  // namespace suri
