#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace suri {

inline constexpr int64_t kMaxImagePixels = int64_t{1} << 28;

// An upright picture.
struct Image {
  int width = 0;
  int height = 0;
  std::vector<uint8_t> rgb;  // [height][width][3]
};

// From the bytes of a PNG or a JPEG. `origin` is the file or the field that an error names.
Image decode_image(std::string_view bytes, std::string_view origin, int64_t most_pixels = kMaxImagePixels);

enum class Resampling { kBilinear, kBicubic, kLanczos };

// Gives the bytes that Pillow does, which is what the models were trained on.
Image resize(const Image& image, int width, int height, Resampling resampling);

}  // namespace suri
