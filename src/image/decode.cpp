#include "base/error.h"
#include "image/image.h"

namespace suri {

Image decode_image(std::string_view /*bytes*/, std::string_view origin, int64_t /*most_pixels*/) {
  throw UnsupportedError("{}: images are not supported", origin);
}

}  // namespace suri
