#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

namespace suri::image {

inline constexpr uint8_t kStartOfScan = 0xDA;

// Calls `visit(marker, data)` while it returns true, up to the end of the first picture: phones put further
// ones, or a film, behind it. libjpeg could keep the segments for us, but takes quadratic time over many.
template <class Visit>
void visit_jpeg_segments(std::string_view bytes, Visit visit) {
  constexpr uint8_t kEndOfImage = 0xD9;
  const auto byte = [&](size_t at) { return static_cast<uint8_t>(bytes[at]); };
  for (size_t at = 2; (at = bytes.find('\xFF', at)) != bytes.npos && at + 4 <= bytes.size();) {
    const uint8_t marker = byte(++at);
    if (marker == kEndOfImage) return;
    if (marker <= 1 || marker == 0xFF || (marker >= 0xD0 && marker <= 0xD8))
      continue;  // these have no length
    const size_t length = std::max(byte(at + 1) << 8 | byte(at + 2), 2);
    if (!visit(marker, bytes.substr(at + 3, length - 2))) return;
    at += 1 + length;
  }
}

}  // namespace suri::image
