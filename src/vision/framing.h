#pragma once

#include <array>

#include "image/image.h"

namespace suri {

// The rectangle must lie inside the picture.
Image crop(const Image& image, int left, int top, int width, int height);

// The middle square of the picture, once its shorter side is scaled to `side`.
Image fill_square(const Image& image, int side, Resampling resampling);

// The whole picture in the middle of a square of `background`, scaled to `side`.
Image fit_in_square(const Image& image, int side, std::array<uint8_t, 3> background, Resampling resampling);

}  // namespace suri
