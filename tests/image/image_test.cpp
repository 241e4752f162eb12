#include "image/image.h"

#include <algorithm>
#include <map>
#include <random>
#include <sstream>

#include "support/errors.h"
#include "support/files.h"

namespace suri::testing {
namespace {

template <class Bytes>
uint32_t crc32_of(const Bytes& bytes) {
  uint32_t crc = ~0U;
  for (const auto byte : bytes) {
    crc ^= static_cast<uint8_t>(byte);
    for (int bit = 0; bit < 8; ++bit) crc = crc >> 1 ^ (crc % 2 == 1 ? 0xEDB88320 : 0);
  }
  return ~crc;
}

std::string image_file(const std::string& name) {
  std::ostringstream bytes;
  bytes << std::ifstream(fixture("images") / name, std::ios::binary).rdbuf();
  return bytes.str();
}

// What follows `verb` in the lines of make_images.py.
std::vector<std::string> pillow_cases(const std::string& verb) {
  std::vector<std::string> cases;
  std::istringstream lines(image_file("cases.txt"));
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with(verb)) cases.push_back(line.substr(verb.size() + 1));
  }
  EXPECT_GT(cases.size(), 30U);
  return cases;
}

std::string summary_of(const Image& image) {
  return fmt::format("{} {} {}", image.width, image.height, crc32_of(image.rgb));
}

Image noise_image(int width, int height) {
  Image image{width, height, {}};
  for (uint64_t i = 0; i < uint64_t{3} * width * height; ++i) {
    const auto noise = static_cast<int>(((i * i * 2654435761 + i * 40503) >> 13) % 512);
    image.rgb.push_back(std::clamp(noise - 128, 0, 255));
  }
  return image;
}

TEST(Resize, GivesPillowsBytes) {
  const std::map<std::string, Resampling> filters = {{"bilinear", Resampling::kBilinear},
                                                     {"bicubic", Resampling::kBicubic},
                                                     {"lanczos", Resampling::kLanczos}};
  for (const std::string& line : pillow_cases("resize")) {
    std::string filter;
    int sizes[4] = {};
    std::istringstream(line) >> filter >> sizes[0] >> sizes[1] >> sizes[2] >> sizes[3];
    const Image result = resize(noise_image(sizes[0], sizes[1]), sizes[2], sizes[3], filters.at(filter));
    EXPECT_EQ(fmt::format("{} {} {} {}", filter, sizes[0], sizes[1], summary_of(result)), line);
  }
}

TEST(Resize, RefusesSizesThatMakeNoSense) {
  EXPECT_THROW(resize(noise_image(2, 2), 0, 5, Resampling::kBicubic), ArgumentError);
  EXPECT_THROW(resize({}, 5, 5, Resampling::kBicubic), ArgumentError);
  EXPECT_THROW(resize(noise_image(2, 2), 1 << 20, 1 << 20, Resampling::kBicubic), LimitError);
}

template <class Expected>
std::string decoding_error(const std::string& bytes, int64_t most_pixels = kMaxImagePixels) {
  return error_of<Expected>([&] { decode_image(bytes, "my photo", most_pixels); });
}

TEST(DecodeImage, RefusesOtherFormatsByName) {
  using namespace std::string_literals;
  const std::map<std::string, std::string> starts = {{"HEIC", "\0\0\0\030ftypheic"s},
                                                     {"AVIF", "\0\0\0\030ftypavif"s},
                                                     {"WebP", "RIFF\1\0\0\0WEBPVP8 "s},
                                                     {"TIFF", "II*\0\10\0\0\0"s},
                                                     {"GIF", "GIF89a"}};
  for (const auto& [name, start] : starts)
    EXPECT_THAT(decoding_error<UnsupportedError>(start), Mentions("my photo", name, "convert it"));
  EXPECT_THAT(decoding_error<FormatError>("hello"), Mentions("my photo", "not a PNG or JPEG"));
  EXPECT_THAT(decoding_error<FormatError>(""), Mentions("empty"));
}

#ifdef SURI_WITHOUT_IMAGES

TEST(DecodeImage, SaysThatItWasLeftOut) {
  EXPECT_THAT(decoding_error<UnsupportedError>(image_file("rgb.png")), Mentions("my photo", "SURI_IMAGES"));
}

#else

std::string big_endian(uint32_t number) {
  return {static_cast<char>(number >> 24), static_cast<char>(number >> 16), static_cast<char>(number >> 8),
          static_cast<char>(number)};
}

std::string png_chunk(const std::string& type, const std::string& data) {
  return big_endian(data.size()) + type + data + big_endian(crc32_of(type + data));
}

constexpr size_t kPngHeaderEnd = 33;

std::string png_claiming(uint32_t width, uint32_t height) {
  std::string png = image_file("rgb.png");
  return png.replace(8, 25, png_chunk("IHDR", big_endian(width) + big_endian(height) + png.substr(24, 5)));
}

std::string jpeg_claiming(uint32_t width, uint32_t height) {
  std::string jpeg = image_file("progressive.jpg");
  return jpeg.replace(jpeg.find("\xFF\xC2") + 5, 4, big_endian(height << 16 | width));
}

TEST(DecodeImage, SeesWhatPillowSees) {
  for (const std::string& line : pillow_cases("decode")) {
    const std::string name = line.substr(0, line.find(' '));
    EXPECT_EQ(name + " " + summary_of(decode_image(image_file(name), name)), line);
  }
}

TEST(DecodeImage, ChecksTheSizeBeforeItDecodes) {
  for (const char* name : {"rgb.png", "420.jpg"}) {
    EXPECT_EQ(decode_image(image_file(name), name, 21 * 13).width, 21);
    EXPECT_EQ(decode_outline(image_file(name), name).area(), 21 * 13);
    EXPECT_THAT(decoding_error<LimitError>(image_file(name), 21 * 13 - 1), Mentions("21 by 13", "272"));
  }
  EXPECT_THAT(decoding_error<LimitError>(jpeg_claiming(60000, 50000)),
              Mentions("my photo", "60000 by 50000"));
  EXPECT_THAT(decoding_error<LimitError>(png_claiming(60000, 50000)), Mentions("60000 by 50000"));
  EXPECT_THAT(decoding_error<LimitError>(png_claiming(INT32_MAX, 1)), Mentions("on a side"));
  // The size of a 200-megapixel photo passes, and only then are the pixels missed.
  EXPECT_THAT(decoding_error<FormatError>(png_claiming(16320, 12240)), Mentions("damaged"));
  EXPECT_THAT(decoding_error<FormatError>(jpeg_claiming(16320, 12240)), Mentions("damaged"));
}

TEST(DecodeImage, RefusesAFileThatIsCutAnywhere) {
  for (const char* name : {"palette-trns.png", "interlaced.png", "420.jpg", "progressive.jpg"}) {
    const std::string bytes = image_file(name);
    for (size_t size = 4; size < bytes.size(); ++size)
      ASSERT_THAT(decoding_error<FormatError>(bytes.substr(0, size)), Mentions("my photo", "cut short"))
          << size;
  }
}

TEST(DecodeImage, SurvivesDamageInSilence) {
  std::mt19937 random(1);
  int refused = 0;
  ::testing::internal::CaptureStderr();
  for (const std::string& line : pillow_cases("decode")) {
    const std::string whole = image_file(line.substr(0, line.find(' ')));
    for (int round = 0; round < 40; ++round) {
      std::string bytes = whole;
      for (int i = 0; i <= round % 3; ++i) bytes[random() % bytes.size()] = static_cast<char>(random());
      try {
        const Image image = decode_image(bytes, "damaged", 1 << 20);
        EXPECT_EQ(image.rgb.size(), size_t{3} * image.width * image.height);
      } catch (const Error&) {
        ++refused;
      }
    }
  }
  EXPECT_EQ(::testing::internal::GetCapturedStderr(), "");
  EXPECT_GT(refused, 500);
}

TEST(DecodeImage, BoundsTheScansOfAJpeg) {
  std::string jpeg = image_file("progressive.jpg");
  // libjpeg lets a scan that sends its coefficients in full be repeated. This makes the first such a one.
  const size_t scan = jpeg.find("\xFF\xDA");
  jpeg[scan + 13] = 0;
  jpeg.resize(jpeg.find("\xFF\xC4", scan));
  const std::string again = jpeg.substr(scan);
  for (int scans = 1; scans < kMaxJpegScans; ++scans) jpeg += again;
  EXPECT_EQ(decode_image(jpeg + "\xFF\xD9", "").width, 21);
  EXPECT_THAT(decoding_error<LimitError>(jpeg + again + "\xFF\xD9"), Mentions("100 scans"));
  EXPECT_THAT(error_of<LimitError>([&] { decode_outline(jpeg + again + "\xFF\xD9", ""); }),
              Mentions("100 scans"));
  EXPECT_EQ(decode_image(jpeg + "\xFF\xD9" + jpeg, "").width, 21);  // what follows the picture does not count
}

TEST(DecodeImage, PassesOverWhatHoldsNoPixels) {
  std::string png = image_file("rgb.png");
  const Image expected = decode_image(png, "");
  png.insert(kPngHeaderEnd, png_chunk("zTXt", "not deflated") + png_chunk("iCCP", std::string(300000, 'x')) +
                                png_chunk("eXIf", "MM\1\1\xFF\xFF\xFF\xFF"));
  EXPECT_EQ(decode_image(png + "trailer", "").rgb, expected.rgb);

  std::string jpeg = image_file("exif-6-big.jpg");
  const Image turned = decode_image(jpeg, "");
  jpeg.insert(2, std::string("\xFF\xE1\0\5XMP\0\0\xFF", 10));  // another segment, stray bytes and padding
  EXPECT_EQ(decode_image(jpeg, "").rgb, turned.rgb);
}

TEST(DecodeImage, DoesNotInflateWithoutEnd) {
  const std::string zeros = std::string("\0\xFF\xFF\0\0", 5) + std::string(0xFFFF, '\0');  // a stored block
  std::string stream = "\x78\x01";
  for (int block = 0; block < 8; ++block) stream += zeros;
  const std::string png = png_claiming(1, 1).substr(0, kPngHeaderEnd) + png_chunk("IDAT", stream);
  EXPECT_THAT(decoding_error<FormatError>(png), Mentions("more data than pixels"));
}

#endif

}  // namespace
}  // namespace suri::testing
