#include "chat/history/content_parts.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.h"

namespace suri {

std::string text_of_parts(const Json& content, const std::vector<ChatImage>& images) {
  std::string text;
  const char* seam = "";
  for (const Json& part : content) {  // a string is its own only item
    if (!part.is_string())
      throw ArgumentError("{}: a reply cannot start with a picture", images[part.get<size_t>()].field);
    text.append(std::exchange(seam, "\n")).append(part.get_ref<const std::string&>());
  }
  return text;
}

Json text_part(std::string_view text) { return {{"type", "text"}, {"text", text}}; }

ContentParts::ContentParts(std::vector<ChatImage> images, std::string placeholder, bool keeps_texts_apart,
                           OwnText& own)
    : images_(std::move(images)),
      placeholder_(std::move(placeholder)),
      keeps_texts_apart_(keeps_texts_apart),
      own_(own),
      first_picture_(own.count()) {
  for (size_t index = 0; index < images_.size(); ++index) own_.stand_in(placeholder_);
  if (images_.empty() && !keeps_texts_apart) return;
  seam_ = own_.count();
  own_.stand_in("\n");
}

void ContentParts::flatten(Json& messages) {
  for (Json& message : messages) {
    Json& content = message["content"];
    if (content.is_string()) continue;
    if (!keeps_texts_apart_ && std::ranges::all_of(content, &Json::is_string)) {
      content = text_of_parts(content, images_);
      continue;
    }
    std::string text;
    bool follows_text = false;
    for (const Json& part : content) {
      if (std::exchange(follows_text, part.is_string()) && part.is_string())
        text += own_.stand_in_at(seam_.value());
      text +=
          part.is_string() ? part.get<std::string>() : own_.stand_in_at(first_picture_ + part.get<size_t>());
    }
    content = std::move(text);
  }
}

bool ContentParts::has_picture(std::string_view content) const {
  while (!content.empty()) {
    if (is_picture(own_.take_run(content).second)) return true;
  }
  return false;
}

Json ContentParts::list_of(std::string_view content, int message, bool with_pictures) {
  Json parts = Json::array();
  std::string text;
  while (!content.empty()) {
    const auto [given, stand_in] = own_.take_run(content);
    text += given;
    const bool is_listed = with_pictures && is_picture(stand_in);
    if (!is_listed && stand_in != seam_) {
      if (stand_in < own_.count()) text += own_.stand_in_at(stand_in);
      continue;
    }
    if (!text.empty()) parts.push_back(text_part(std::exchange(text, {})));
    if (!is_listed) continue;
    parts.push_back({{"type", "image"}});
    images_[listed_.emplace_back(stand_in - first_picture_)].span.message = message;
  }
  if (!text.empty() || parts.empty()) parts.push_back(text_part(text));
  return parts;
}

void ContentParts::unflatten(Json& messages, const std::function<bool(const std::string&)>& writes_pictures) {
  if (!seam_) return;
  for (size_t index = 0; index < messages.size(); ++index) {
    Json& content = messages[index]["content"];
    if (!content.is_string()) continue;
    const auto& text = content.get_ref<const std::string&>();
    const bool with_pictures =
        has_picture(text) && writes_pictures(messages[index]["role"].get<std::string>());
    if (with_pictures || keeps_texts_apart_) content = list_of(text, static_cast<int>(index), with_pictures);
  }
}

// Those in the template's own text: neither typed by a user nor put in for a stand-in.
std::vector<ByteRange> ContentParts::written_placeholders(const RenderedChat& prompt,
                                                          const std::vector<OwnText::Place>& places) const {
  std::vector<ByteRange> others = {{prompt.text.size(), prompt.text.size()}};
  for (const MessageSpan& span : prompt.spans) others.push_back(span.bytes);
  for (const OwnText::Place& place : places) others.push_back(place.span.bytes);
  std::ranges::sort(others, {}, &ByteRange::begin);
  std::vector<ByteRange> found;
  size_t at = 0;
  for (const ByteRange& other : others) {
    const std::string_view before = std::string_view(prompt.text).substr(0, other.begin);
    for (; (at = before.find(placeholder_, at)) != before.npos; at += placeholder_.size())
      found.push_back({at, at + placeholder_.size()});
    at = other.end;
  }
  return found;
}

std::vector<ChatImage> ContentParts::locate(const RenderedChat& prompt,
                                            const std::vector<OwnText::Place>& places) const {
  if (images_.empty()) return {};
  std::vector<ChatImage> located;
  std::vector<bool> is_shown(images_.size());
  const auto add = [&](size_t image, MessageSpan span) {
    located.push_back({images_[image].url, images_[image].field, span});
    is_shown[image] = true;
  };
  const std::vector<ByteRange> written = written_placeholders(prompt, places);
  if (written.size() != listed_.size()) {
    throw ArgumentError("messages: the chat template wrote {} {} times for {} pictures", quote(placeholder_),
                        written.size(), listed_.size());
  }
  for (size_t index = 0; index < listed_.size(); ++index)
    add(listed_[index], {written[index], images_[listed_[index]].span.message});
  for (const OwnText::Place& place : places) {
    if (is_picture(place.index)) add(place.index - first_picture_, place.span);
  }
  for (size_t image = 0; image < images_.size(); ++image) {
    if (!is_shown[image])
      throw ArgumentError("{}: the chat template leaves this picture out", images_[image].field);
  }
  std::ranges::sort(located, {}, [](const ChatImage& image) { return image.span.bytes.begin; });
  return located;
}

}  // namespace suri
