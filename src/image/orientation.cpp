#include "image/orientation.h"

#include <algorithm>
#include <cstddef>
#include <cstring>

#include "image/jpeg_segments.h"

namespace suri::image {
namespace {

constexpr std::string_view kExifLabel("Exif\0\0", 6);

// Zero past the end.
uint32_t number_at(std::string_view bytes, uint64_t at, int size, bool is_big_endian = true) {
  if (at + size > bytes.size()) return 0;
  uint32_t number = 0;
  for (int i = 0; i < size; ++i)
    number = number << 8 | static_cast<uint8_t>(bytes[at + (is_big_endian ? i : size - 1 - i)]);
  return number;
}

// EXIF data is a TIFF file, whose first directory has entries of 12 bytes: tag, type, count and value.
int exif_orientation(std::string_view tiff) {
  constexpr uint32_t kOrientationTag = 0x112;
  constexpr uint32_t kLongType = 4;
  if (tiff.starts_with(kExifLabel)) tiff.remove_prefix(kExifLabel.size());
  const bool is_big_endian = tiff.starts_with("MM");
  if (!is_big_endian && !tiff.starts_with("II")) return 1;
  const auto number = [&](uint64_t at, int size) { return number_at(tiff, at, size, is_big_endian); };
  const uint64_t directory = number(4, 4);
  for (uint64_t index = 0, count = number(directory, 2); index < count; ++index) {
    const uint64_t entry = directory + 2 + 12 * index;
    if (number(entry, 2) != kOrientationTag) continue;
    const uint32_t value = number(entry + 8, number(entry + 2, 2) == kLongType ? 4 : 2);
    return value >= 1 && value <= 8 ? static_cast<int>(value) : 1;
  }
  return 1;
}

}  // namespace

int jpeg_orientation(std::string_view bytes) {
  constexpr uint8_t kApp1 = 0xE1;
  int orientation = 1;
  visit_jpeg_segments(bytes, [&](uint8_t marker, std::string_view data) {
    const bool is_exif = marker == kApp1 && data.starts_with(kExifLabel);
    if (is_exif) orientation = exif_orientation(data);
    return !is_exif && marker != kStartOfScan;
  });
  return orientation;
}

int png_orientation(std::string_view bytes) {
  // A chunk is its length, its type, the data and a checksum.
  for (uint64_t at = 8; at + 12 <= bytes.size();) {
    const uint32_t length = number_at(bytes, at, 4);
    const std::string_view type = bytes.substr(at + 4, 4);
    if (type == "eXIf") return exif_orientation(bytes.substr(at + 8, length));
    if (type == "IEND") break;
    at += uint64_t{12} + length;
  }
  return 1;
}

Image turn_upright(Image stored, int orientation) {
  if (orientation == 1) return stored;
  const bool swaps_axes = orientation >= 5;
  if (stored.is_outline()) return swaps_axes ? Image{stored.height, stored.width} : stored;
  const bool from_right = orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8;
  const bool from_bottom = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;

  // In the stored bytes: the upright picture's first pixel, and the steps to the right and downwards in it.
  const ptrdiff_t row_bytes = ptrdiff_t{3} * stored.width;
  const uint8_t* corner =
      &stored.rgb[(from_right ? row_bytes - 3 : 0) + (from_bottom ? row_bytes * (stored.height - 1) : 0)];
  ptrdiff_t right = from_right ? -3 : 3;
  ptrdiff_t down = from_bottom ? -row_bytes : row_bytes;
  Image upright{stored.width, stored.height, std::vector<uint8_t>(stored.rgb.size())};
  if (swaps_axes) {
    std::swap(right, down);
    std::swap(upright.width, upright.height);
  }

  constexpr int kStrip = 64;  // columns, so that the stored rows under them stay in the cache
  for (int left = 0; left < upright.width; left += kStrip) {
    const int end = std::min(left + kStrip, upright.width);
    for (ptrdiff_t y = 0; y < upright.height; ++y) {
      uint8_t* row = &upright.rgb[y * upright.width * 3];
      for (ptrdiff_t x = left; x < end; ++x) std::memcpy(row + x * 3, corner + y * down + x * right, 3);
    }
  }
  return upright;
}

}  // namespace suri::image
