#include "engine/image_prompt.h"

#include <algorithm>

#include "base/error.h"
#include "base/naming_errors.h"
#include "engine/landmarks.h"

namespace suri {
namespace {

// Writes a prompt from left to right. The text between two tiles is a run, and is encoded as one.
class TiledPromptWriter {
 public:
  TiledPromptWriter(const Tokenizer& tokenizer, const Vision& vision, const PromptImages& images,
                    Request& request)
      : tokenizer_(tokenizer), vision_(vision), images_(images), request_(request) {
    request.prompt.clear();
    request.tiles.clear();
    request.boundaries.clear();
  }

  // `boundaries` are offsets in the text, none of them inside a placeholder.
  void write(const RenderedChat& chat, std::span<const ChatImage> places, std::vector<size_t> boundaries) {
    std::ranges::sort(boundaries);
    auto boundary = boundaries.begin();
    size_t done = 0;
    const auto add_text_until = [&](size_t end) {
      for (; boundary != boundaries.end() && *boundary <= end; ++boundary)
        run_boundaries_.push_back(run_.text.size() + *boundary - done);
      add_text(slice_of(chat, {done, end}));
    };
    for (size_t index = 0; index < places.size(); ++index) {
      add_text_until(places[index].span.bytes.begin);
      add_picture(index, places[index].field);
      done = places[index].span.bytes.end;
    }
    add_text_until(chat.text.size());
    end_run();
  }

 private:
  void add_text(const RenderedChat& more) {
    const size_t start = run_.text.size();
    run_.text += more.text;
    for (const auto& [bytes, message] : more.spans)
      run_.spans.push_back({{start + bytes.begin, start + bytes.end}, message});
  }

  std::vector<ImagePiece> pieces_of(size_t index, const std::string& field) const {
    const Image image = images_.decode(index);
    return naming_errors(field, [&] { return vision_.lay_out(image); });
  }

  void add_picture(size_t index, const std::string& field) {
    for (ImagePiece& piece : pieces_of(index, field)) {
      run_.text += piece.text;
      if (!piece.tile) continue;
      end_run();
      append_tile(request_.prompt, request_.tiles, std::move(piece.tile));
    }
    // Once the last is in, whoever takes the request knows its whole length, and reports that.
    if (index + 1 < images_.count && std::ssize(request_.prompt) > images_.most_tokens) {
      throw TooManyPicturesError(static_cast<int>(request_.prompt.size()), images_.most_tokens, index + 1,
                                 images_.count);
    }
  }

  void end_run() {
    const auto encode = request_.tiles.empty() ? encode_chat : encode_chat_sequel;
    const std::vector<Token> tokens = encode(run_, tokenizer_);
    for (const size_t offset : std::exchange(run_boundaries_, {})) {
      const int lasting = lasting_tokens(encode(slice_of(run_, {0, offset}), tokenizer_), tokens);
      request_.boundaries.push_back(static_cast<int>(request_.prompt.size()) + lasting);
    }
    request_.prompt.insert(request_.prompt.end(), tokens.begin(), tokens.end());
    run_ = {};
  }

  const Tokenizer& tokenizer_;
  const Vision& vision_;
  const PromptImages& images_;
  Request& request_;
  RenderedChat run_;
  std::vector<size_t> run_boundaries_;
};

}  // namespace

Request chat_request(const PreparedChat& prepared, const Tokenizer& tokenizer, const Vision& vision,
                     const PromptImages& images, Request request) {
  if (images.count != prepared.images.size())
    throw ArgumentError("the chat has {} pictures, but {} were given", prepared.images.size(), images.count);
  std::vector<MessageSpan> spans = prepared.prompt.spans;
  for (const ChatImage& image : prepared.images) spans.push_back(image.span);
  std::ranges::sort(spans, {}, [](const MessageSpan& span) { return span.bytes.begin; });
  TiledPromptWriter(tokenizer, vision, images, request)
      .write(prepared.prompt, prepared.images, message_boundaries(spans));
  return with_reply_rules(prepared, std::move(request));
}

Request marked_request(std::string_view text, std::string_view marker, const Tokenizer& tokenizer,
                       const Vision& vision, const PromptImages& images, Request request) {
  if (marker.empty()) throw ArgumentError("the marker of pictures is empty");
  std::vector<ChatImage> places;
  size_t markers = 0;
  for (size_t at = 0; (at = text.find(marker, at)) != text.npos; at += marker.size()) {
    if (++markers <= images.count)
      places.push_back({.field = fmt::format("picture {}", markers), .span = {{at, at + marker.size()}}});
  }
  if (markers != images.count) {
    throw ArgumentError("the prompt has {} of the marker {}, but {} pictures were given", markers,
                        quote(marker), images.count);
  }
  TiledPromptWriter(tokenizer, vision, images, request).write({std::string(text)}, places, {});
  return request;
}

}  // namespace suri
