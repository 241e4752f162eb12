#pragma once

#include "base/error.h"
#include "image/image.h"

namespace suri::image {

struct Encoded {
  std::string_view bytes;
  std::string_view origin;
  int64_t most_pixels = 0;
  bool wants_rows = true;  // or else the decoders stop after the header

  // A picture of this size with no rows yet, or a LimitError. Rows are added as they are decoded, so a file
  // that only claims to be large costs no memory.
  Image begin_image(int64_t width, int64_t height) const;
};

// Row `y`, which is added if the picture does not reach it yet.
inline uint8_t* grow_to_row(Image& image, size_t y) {
  const size_t row_bytes = size_t{3} * image.width;
  if (image.rgb.size() <= y * row_bytes) image.rgb.resize((y + 1) * row_bytes);
  return &image.rgb[y * row_bytes];
}

// The product of two fractions of 255, rounded.
inline uint8_t times(unsigned a, unsigned b) { return static_cast<uint8_t>((a * b + 127) / 255); }

// These give the pixels as they are stored, which may be on their side.
Image decode_jpeg(const Encoded& file);
Image decode_png(const Encoded& file);

}  // namespace suri::image
