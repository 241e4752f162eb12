#pragma once

#include "engine/image_prompt.h"
#include "protocol/image_bytes.h"
#include "protocol/prompt_fields.h"

namespace suri {

struct SeenPicture {
  uint64_t hash = 0;  // of its file's bytes
  int width = 0;
  int height = 0;
};

// Makes the prompts of one request. Their pictures are decoded one at a time, within the request's limits.
class PictureReader {
 public:
  // Without `vision`, it refuses pictures.
  PictureReader(std::shared_ptr<const Vision> vision, ImageAccess access, int max_length);

  int max_length() const { return max_length_; }
  const std::vector<SeenPicture>& seen() const { return seen_; }

  // What a chat must be prepared with. A prompt that is only counted, or cut afterwards, need not fit.
  ChatOptions options_for(ChatOptions options, bool must_fit = true) const;

  // Refuses too many pictures or pixels by their headers. A request with several prompts must call it first.
  void survey(std::span<const Prompt> prompts) const;

  // Each gives the request with its prompt.
  Request fill(const PreparedChat& chat, const Tokenizer& tokenizer, Request request);
  Request fill(std::string_view marked, std::span<const PictureSource> sources, const Tokenizer& tokenizer,
               Request request);

 private:
  Image outline_of(const PictureSource& source, int64_t& pixels) const;
  PromptImages images_of(std::span<const PictureSource> sources);
  Image decode(const PictureSource& source);
  Request finish(Request request);

  std::shared_ptr<const Vision> vision_;
  ImageAccess access_;
  int max_length_;
  std::vector<SeenPicture> seen_;
  int64_t pixels_ = 0;
  size_t tile_bytes_ = 0;  // of the earlier prompts
};

// The chat's prompt, with a marker in the place of each picture.
std::string marked_text(const PreparedChat& chat);

}  // namespace suri
