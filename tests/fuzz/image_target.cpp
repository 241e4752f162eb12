#include "base/text_file.h"
#include "fuzz/target.h"
#include "image/image.h"
#include "support/files.h"

namespace suri::fuzz {
namespace {

Inputs image_seeds() {
  Inputs seeds;
  for (const char* end : {".png", ".jpg"}) {
    for (const std::string& file : fixtures_ending("images", end))
      seeds.push_back(labelled("", read_file(testing::fixture(file))));
  }
  return seeds;
}

void run_image(const Sample& sample) {
  const Image outline = decode_outline(sample.body, "picture");
  const Image image = decode_image(sample.body, "picture", 1 << 14);
  if (outline.width != image.width || outline.height != image.height)
    throw Finding("the header has another size");
  require(!image.rgb.empty() && image.rgb.size() == size_t{3} * image.width * image.height,
          "a picture's pixels do not fit its size");
  resize(image, 5, 3, static_cast<Resampling>(sample.body.size() % 3));
}

}  // namespace

const Target kImageTarget = {"image", image_seeds, run_image};

}  // namespace suri::fuzz
