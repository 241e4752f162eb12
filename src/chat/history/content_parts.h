#pragma once

#include <functional>

#include "base/json.h"
#include "chat/history/chat_image.h"
#include "chat/history/own_text.h"

namespace suri {

// The content of a tidy message as one text. Throws if it has a picture, which `images` names.
std::string text_of_parts(const Json& content, const std::vector<ChatImage>& images);

Json text_part(std::string_view text);

// Takes the pictures of a chat through the repairs, which know only strings, and through the template. Its
// three steps run in order.
class ContentParts {
 public:
  // With `keeps_texts_apart`, a list of texts stays a list even without a picture.
  ContentParts(std::vector<ChatImage> images, std::string placeholder, bool keeps_texts_apart, OwnText& own);

  // Makes each content of tidy messages a string, with stand-ins for pictures and for the seams of parts.
  void flatten(Json& messages);

  // Makes lists of them again for the roles whose pictures the template writes itself. Any other picture
  // stays a stand-in.
  void unflatten(Json& messages, const std::function<bool(const std::string& role)>& writes_pictures);

  // The pictures in the order of the prompt. Throws if the template left one out.
  std::vector<ChatImage> locate(const RenderedChat& prompt, const std::vector<OwnText::Place>& places) const;

 private:
  bool is_picture(size_t stand_in) const { return stand_in - first_picture_ < images_.size(); }
  bool has_picture(std::string_view content) const;
  Json list_of(std::string_view content, int message, bool with_pictures);
  std::vector<ByteRange> written_placeholders(const RenderedChat& prompt,
                                              const std::vector<OwnText::Place>& places) const;

  std::vector<ChatImage> images_;
  std::string placeholder_;
  bool keeps_texts_apart_;
  OwnText& own_;
  size_t first_picture_;  // the pictures' stand-ins follow this one in order
  std::optional<size_t> seam_;
  std::vector<size_t> listed_;  // the pictures that the template is to write, in the order of the messages
};

}  // namespace suri
