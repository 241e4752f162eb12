#include "vision/framing.h"

#include <algorithm>

namespace suri {
namespace {

// Past these, the picture in between would take far more memory than the one given, so it is made smaller
// first, which moves the result by a fraction of a pixel.
constexpr int kMostFilledRatio = 16;
constexpr int kMostPaddedSide = 4096;

size_t pixel_offset(const Image& image, int x, int y) {
  return 3 * (static_cast<size_t>(y) * image.width + x);
}

Image crop_middle(const Image& image, int width, int height) {
  return crop(image, (image.width - width) / 2, (image.height - height) / 2, width, height);
}

// Keeps the shape, and scales by `to` over `from`.
Image rescale(const Image& image, int to, int from, Resampling resampling) {
  const auto scaled = [&](int64_t length) { return std::max(static_cast<int>(length * to / from), 1); };
  return resize(image, scaled(image.width), scaled(image.height), resampling);
}

Image pad_to_square(const Image& image, std::array<uint8_t, 3> background) {
  const int side = std::max(image.width, image.height);
  if (image.is_outline()) return {side, side};
  Image square{side, side, std::vector<uint8_t>(size_t{3} * side * side)};
  for (size_t i = 0; i < square.rgb.size(); i += 3) std::ranges::copy(background, &square.rgb[i]);
  for (int y = 0; y < image.height; ++y) {
    std::copy_n(&image.rgb[pixel_offset(image, 0, y)], 3 * image.width,
                &square.rgb[pixel_offset(square, (side - image.width) / 2, (side - image.height) / 2 + y)]);
  }
  return square;
}

}  // namespace

Image crop(const Image& image, int left, int top, int width, int height) {
  if (image.is_outline()) return {width, height};
  Image part{width, height, std::vector<uint8_t>(size_t{3} * width * height)};
  for (int y = 0; y < height; ++y)
    std::copy_n(&image.rgb[pixel_offset(image, left, top + y)], 3 * width,
                &part.rgb[pixel_offset(part, 0, y)]);
  return part;
}

Image fill_square(const Image& image, int side, Resampling resampling) {
  const int shorter = std::min(image.width, image.height);
  const auto filled = [&](const Image& part) {
    return crop_middle(rescale(part, side, shorter, resampling), side, side);
  };
  const int most = kMostFilledRatio * shorter;
  if (std::max(image.width, image.height) <= most) return filled(image);
  return filled(crop_middle(image, std::min(image.width, most), std::min(image.height, most)));
}

Image fit_in_square(const Image& image, int side, std::array<uint8_t, 3> background, Resampling resampling) {
  const int longer = std::max(image.width, image.height);
  const Image square = longer <= kMostPaddedSide
                           ? pad_to_square(image, background)
                           : pad_to_square(rescale(image, kMostPaddedSide, longer, resampling), background);
  return resize(square, side, side, resampling);
}

}  // namespace suri
