#pragma once

#include "image/image.h"

namespace suri::image {

// EXIF's orientation, from 1 to 8. Damaged EXIF data counts as none, which is 1, as it does in viewers.
int jpeg_orientation(std::string_view bytes);
int png_orientation(std::string_view bytes);

Image turn_upright(Image stored, int orientation);

}  // namespace suri::image
