#pragma once

#include <climits>
#include <functional>

#include "base/error.h"
#include "chat/chat_format.h"
#include "engine/request.h"
#include "vision/vision.h"

// Prompts with pictures. Their text gets the tokens that it would have between the model's image tokens.
namespace suri {

inline constexpr std::string_view kMediaMarker = "<__media__>";  // llama.cpp's

// A prompt outgrew the context before its last picture.
class TooManyPicturesError : public LimitError {
 public:
  TooManyPicturesError(int read, int most, size_t done, size_t count)
      : LimitError("the prompt has {} tokens with only {} of its {} pictures, more than the context of {}",
                   read, done, count, most),
        tokens(read),
        context(most) {}

  int tokens;
  int context;
};

// Each picture is decoded once, in order, and dropped as soon as it is cut into tiles.
struct PromptImages {
  size_t count = 0;
  std::function<Image(size_t index)> decode;
  int most_tokens = INT_MAX;  // of the prompt; past it, the error above spares the remaining pictures
};

// As in landmarks.h. `images` are those of `prepared.images`.
Request chat_request(const PreparedChat& prepared, const Tokenizer& tokenizer, const Vision& vision,
                     const PromptImages& images, Request request = {});

// For a plain prompt, in which control tokens count, with a `marker` in the place of each picture.
Request marked_request(std::string_view text, std::string_view marker, const Tokenizer& tokenizer,
                       const Vision& vision, const PromptImages& images, Request request = {});

}  // namespace suri
