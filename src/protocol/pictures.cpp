#include "protocol/pictures.h"

#include "base/hash.h"
#include "base/naming_errors.h"
#include "engine/landmarks.h"
#include "protocol/limits.h"

namespace suri {
namespace {

void check_request_pixels(int64_t pixels, const std::string& field) {
  if (pixels > kMaxRequestPixels)
    throw LimitError("{}: a request's pictures may have {} pixels in all", field, kMaxRequestPixels);
}

void check_earlier_tiles(size_t bytes, const std::string& field) {
  if (bytes > kMaxEarlierTileBytes)
    throw LimitError("{}: the prompts before it hold over {} MiB of pixels", field,
                     kMaxEarlierTileBytes >> 20);
}

}  // namespace

PictureReader::PictureReader(std::shared_ptr<const Vision> vision, ImageAccess access, int max_length)
    : vision_(std::move(vision)), access_(std::move(access)), max_length_(max_length) {}

ChatOptions PictureReader::options_for(ChatOptions options, bool must_fit) const {
  options.image_placeholder = vision_ ? vision_->placeholder() : std::string(kMediaMarker);
  options.context = must_fit ? max_length_ : kAnyContext;
  return options;
}

void PictureReader::survey(std::span<const Prompt> prompts) const {
  if (!vision_) return;
  size_t count = 0;
  for (const Prompt& prompt : prompts) {
    if (!prompt.pictures.empty())
      check_picture_count(count += prompt.pictures.size(), prompt.pictures.back().field);
  }
  int64_t pixels = 0;
  size_t tile_bytes = 0;
  for (const Prompt& prompt : prompts) {
    if (!prompt.pictures.empty()) check_earlier_tiles(tile_bytes, prompt.pictures.front().field);
    for (const PictureSource& source : prompt.pictures) {
      const Image outline = outline_of(source, pixels);
      for (const ImagePiece& piece : naming_errors(source.field, [&] { return vision_->lay_out(outline); }))
        tile_bytes += piece.tile ? 3 * piece.tile->pixels.area() : 0;
    }
  }
}

// Adds to `pixels`, which are those of the request.
Image PictureReader::outline_of(const PictureSource& source, int64_t& pixels) const {
  Image outline = decode_outline(read_image_bytes(source.url, source.field, access_), source.field);
  check_request_pixels(pixels += outline.area(), source.field);
  return outline;
}

Request PictureReader::fill(const PreparedChat& chat, const Tokenizer& tokenizer, Request request) {
  if (chat.images.empty()) return chat_request(chat, tokenizer, std::move(request));
  std::vector<PictureSource> sources;
  for (const ChatImage& image : chat.images) sources.push_back({image.url, image.field});
  const PromptImages images = images_of(sources);
  return finish(chat_request(chat, tokenizer, *vision_, images, std::move(request)));
}

Request PictureReader::fill(std::string_view marked, std::span<const PictureSource> sources,
                            const Tokenizer& tokenizer, Request request) {
  const PromptImages images = images_of(sources);
  return finish(marked_request(marked, kMediaMarker, tokenizer, *vision_, images, std::move(request)));
}

PromptImages PictureReader::images_of(std::span<const PictureSource> sources) {
  const std::string& field = sources.front().field;
  if (!vision_)
    throw UnsupportedError("{}: pictures are not supported without the model's encoder (its mmproj file)",
                           field);
  check_picture_count(seen_.size() + sources.size(), sources.back().field);
  if (int64_t pixels = pixels_; pixels + std::ssize(sources) * kMaxImagePixels > kMaxRequestPixels) {
    for (const PictureSource& source : sources) outline_of(source, pixels);
  }
  check_earlier_tiles(tile_bytes_, field);  // a file may have changed since the survey
  return {sources.size(), [this, sources](size_t index) { return decode(sources[index]); }, max_length_};
}

Image PictureReader::decode(const PictureSource& source) {
  const std::string bytes = read_image_bytes(source.url, source.field, access_);
  Image image = decode_image(bytes, source.field);
  pixels_ += image.area();
  check_request_pixels(pixels_, source.field);  // a file may have changed since the survey
  seen_.push_back({hash_bytes(bytes.data(), bytes.size()), image.width, image.height});
  return image;
}

Request PictureReader::finish(Request request) {
  for (const PlacedTile& placed : request.tiles) tile_bytes_ += placed.tile->pixels.rgb.size();
  request.vision = vision_.get();
  return request;
}

std::string marked_text(const PreparedChat& chat) {
  std::string text;
  size_t done = 0;
  for (const ChatImage& image : chat.images) {
    text.append(chat.prompt.text, done, image.span.bytes.begin - done).append(kMediaMarker);
    done = image.span.bytes.end;
  }
  return text.append(chat.prompt.text, done);
}

}  // namespace suri
