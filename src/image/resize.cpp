// A filter that widens as the picture shrinks, applied along one axis and then the other. To give Pillow's
// bytes, its weights have 22 bits after the point, and the picture between the passes is rounded to bytes.
#include <algorithm>
#include <cmath>
#include <numbers>
#include <span>

#include "base/error.h"
#include "image/image.h"

namespace suri {
namespace {

constexpr int kWeightBits = 22;
constexpr int32_t kHalfLevel = 1 << (kWeightBits - 1);

struct ResamplingFilter {
  double radius;
  double (*at)(double distance);  // which is less than the radius
};

double sinc(double x) { return x == 0 ? 1 : std::sin(x * std::numbers::pi) / (x * std::numbers::pi); }

// Keys' cubic with a = -1/2.
double catmull_rom(double x) {
  return x < 1 ? (1.5 * x - 2.5) * x * x + 1 : (((x - 5) * x + 8) * x - 4) / -2;
}

ResamplingFilter filter_of(Resampling resampling) {
  if (resampling == Resampling::kBilinear) return {1, [](double x) { return 1 - x; }};
  if (resampling == Resampling::kBicubic) return {2, catmull_rom};
  return {3, [](double x) { return sinc(x) * sinc(x / 3); }};
}

// An output pixel is the weighted sum of consecutive input pixels.
struct Taps {
  size_t first = 0;
  std::vector<int32_t> weights;
};

std::vector<Taps> taps_along(int from, int to, const ResamplingFilter& filter) {
  const double scale = static_cast<double>(from) / to;
  const double widening = std::max(scale, 1.0);
  const double reach = filter.radius * widening;
  std::vector<Taps> all(to);
  std::vector<double> exact;
  for (int index = 0; index < to; ++index) {
    const double centre = (index + 0.5) * scale;
    const auto edge = [&](double at) { return std::clamp(static_cast<int>(std::floor(at + 0.5)), 0, from); };
    all[index].first = edge(centre - reach);
    exact.clear();
    double total = 0;
    for (int pixel = edge(centre - reach), end = edge(centre + reach); pixel < end; ++pixel) {
      const double distance = std::abs(pixel - centre + 0.5) * (1 / widening);
      total += exact.emplace_back(distance < filter.radius ? filter.at(distance) : 0);
    }
    for (const double weight : exact)
      all[index].weights.push_back(static_cast<int32_t>(std::lround(weight / total * (1 << kWeightBits))));
  }
  return all;
}

uint8_t level_of(int32_t sum) { return static_cast<uint8_t>(std::clamp(sum >> kWeightBits, 0, 255)); }

Image with_width(const Image& image, int width, const ResamplingFilter& filter) {
  const std::vector<Taps> columns = taps_along(image.width, width, filter);
  Image result{width, image.height, std::vector<uint8_t>(size_t{3} * width * image.height)};
  uint8_t* out = result.rgb.data();
  for (int y = 0; y < image.height; ++y) {
    const uint8_t* row = &image.rgb[size_t{3} * image.width * y];
    for (const Taps& taps : columns) {
      int32_t sums[] = {kHalfLevel, kHalfLevel, kHalfLevel};
      const uint8_t* pixel = row + 3 * taps.first;
      for (const int32_t weight : taps.weights) {
        for (int32_t& sum : sums) sum += weight * *pixel++;
      }
      for (const int32_t sum : sums) *out++ = level_of(sum);
    }
  }
  return result;
}

Image with_height(const Image& image, int height, const ResamplingFilter& filter) {
  const size_t row_bytes = size_t{3} * image.width;
  Image result{image.width, height, std::vector<uint8_t>(row_bytes * height)};
  std::vector<int32_t> sums(row_bytes);
  uint8_t* out = result.rgb.data();
  for (const Taps& taps : taps_along(image.height, height, filter)) {
    std::ranges::fill(sums, kHalfLevel);
    const uint8_t* level = &image.rgb[row_bytes * taps.first];
    for (const int32_t weight : taps.weights) {
      for (int32_t& sum : sums) sum += weight * *level++;
    }
    out = std::ranges::transform(sums, out, level_of).out;
  }
  return result;
}

}  // namespace

Image resize(const Image& image, int width, int height, Resampling resampling) {
  if (std::min({image.width, image.height, width, height}) < 1) {
    throw ArgumentError("cannot resize an image of {} by {} pixels to {} by {}", image.width, image.height,
                        width, height);
  }
  if (int64_t{width} * height > kMaxImagePixels) {
    throw LimitError("the image would be resized to {} by {} pixels, and the limit is {} in all", width,
                     height, kMaxImagePixels);
  }
  if (image.is_outline()) return {width, height};
  const ResamplingFilter filter = filter_of(resampling);
  if (width == image.width) return height == image.height ? image : with_height(image, height, filter);
  if (height == image.height) return with_width(image, width, filter);
  // The order shows in the rounding. Pillow changes it for a thin strip, which would swell between the
  // passes.
  if (height < image.height && image.height > int64_t{100} * image.width)
    return with_width(with_height(image, height, filter), width, filter);
  return with_height(with_width(image, width, filter), height, filter);
}

}  // namespace suri
