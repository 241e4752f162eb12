#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace suri {

inline constexpr int64_t kMaxImagePixels = int64_t{1} << 28;  // a phone's largest photos have 200 million
inline constexpr int kMaxImageSide = 1 << 17;
inline constexpr int kMaxJpegScans = 100;  // encoders write about 10, and each is a pass over all pixels

// An upright picture.
struct Image {
  int width = 0;
  int height = 0;
  std::vector<uint8_t> rgb;  // [height][width][3]

  int64_t area() const { return int64_t{width} * height; }

  // A size alone. Resizing, cropping and padding it tell, at no cost, what the picture would become.
  bool is_outline() const { return rgb.empty(); }
};

// kMaxImagePixels, or fewer if the memory that is available could not hold them.
int64_t most_decodable_pixels();

// From the bytes of a PNG or a JPEG. `origin` is the file or the field that an error names. What is
// transparent is laid over white, and colour profiles are ignored.
Image decode_image(std::string_view bytes, std::string_view origin,
                   int64_t most_pixels = most_decodable_pixels());

// From the headers alone, which are refused as `decode_image` would refuse them.
Image decode_outline(std::string_view bytes, std::string_view origin);

enum class Resampling { kBilinear, kBicubic, kLanczos };

// Gives the bytes that Pillow does, which is what the models were trained on.
Image resize(const Image& image, int width, int height, Resampling resampling);

}  // namespace suri
