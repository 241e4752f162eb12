#include <algorithm>

#include "base/machine.h"
#include "image/decoding.h"
#include "image/orientation.h"

namespace suri {
namespace {

struct ForeignFormat {
  size_t offset;
  std::string_view signature;
  std::string_view name;
};

using namespace std::string_view_literals;

constexpr ForeignFormat kForeignFormats[] = {
    {4, "ftypavi", "AVIF"},   {4, "ftyphe", "HEIC"},      {4, "ftypmif1", "HEIF"}, {4, "ftypmsf1", "HEIF"},
    {4, "ftyp", "MP4 video"}, {8, "WEBP", "WebP"},        {0, "GIF8", "GIF"},      {0, "II*\0"sv, "TIFF"},
    {0, "MM\0*"sv, "TIFF"},   {0, "\xFF\x0A", "JPEG XL"}, {4, "JXL ", "JPEG XL"},  {4, "jP  ", "JPEG 2000"},
    {0, "BM", "BMP"},         {0, "\0\0\1\0"sv, "ICO"},   {0, "8BPS", "PSD"},      {0, "%PDF", "PDF"},
    {0, "<svg", "SVG"},       {0, "<?xml", "SVG or XML"},
};

[[noreturn]] void refuse_format(std::string_view bytes, std::string_view origin) {
  if (bytes.empty()) throw FormatError("{}: the image is empty", origin);
  for (const auto& [offset, signature, name] : kForeignFormats) {
    if (bytes.size() > offset && bytes.substr(offset).starts_with(signature))
      throw UnsupportedError("{}: {} is not supported; convert it to PNG or JPEG", origin, name);
  }
  throw FormatError("{}: not a PNG or JPEG image", origin);
}

Image decode_either(const image::Encoded& file) {
  const bool is_png = file.bytes.starts_with("\x89PNG");
  if (!is_png && !file.bytes.starts_with("\xFF\xD8\xFF")) refuse_format(file.bytes, file.origin);
#ifdef SURI_WITHOUT_IMAGES
  throw UnsupportedError("{}: suri was built without PNG and JPEG decoders (SURI_IMAGES=OFF)", file.origin);
#else
  Image stored = is_png ? image::decode_png(file) : image::decode_jpeg(file);
  return image::turn_upright(
      std::move(stored), is_png ? image::png_orientation(file.bytes) : image::jpeg_orientation(file.bytes));
#endif
}

}  // namespace

Image image::Encoded::begin_image(int64_t width, int64_t height) const {
  if (width > kMaxImageSide || height > kMaxImageSide) {
    throw LimitError("{}: the image is {} by {} pixels, and the limit is {} on a side", origin, width, height,
                     kMaxImageSide);
  }
  if (width * height > most_pixels) {
    throw LimitError("{}: the image is {} by {} pixels, and the limit is {} in all", origin, width, height,
                     most_pixels);
  }
  Image result{static_cast<int>(width), static_cast<int>(height), {}};
  if (wants_rows) result.rgb.reserve(width * height * 3);
  return result;
}

int64_t most_decodable_pixels() {
  // A progressive JPEG that must be turned takes 12 while it is decoded.
  constexpr uint64_t kBytesForAPixel = 16;
  return std::min(kMaxImagePixels, static_cast<int64_t>(available_memory() / kBytesForAPixel));
}

Image decode_image(std::string_view bytes, std::string_view origin, int64_t most_pixels) {
  return decode_either({bytes, origin, most_pixels});
}

Image decode_outline(std::string_view bytes, std::string_view origin) {
  return decode_either({bytes, origin, kMaxImagePixels, false});
}

}  // namespace suri
