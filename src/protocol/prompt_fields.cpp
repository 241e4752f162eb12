#include "protocol/prompt_fields.h"

#include <nlohmann/json.hpp>

#include "protocol/limits.h"

namespace suri {

size_t prompt_text_bytes(const Json& given) {
  size_t bytes = 0;
  for (const Json& part : given) {  // a string is its own only item
    if (part.is_string()) bytes += part.get_ref<const std::string&>().size();
  }
  return bytes;
}

void check_picture_count(size_t count, const std::string& field) {
  if (count > kMaxPictures)
    throw LimitError("{}: a request may have at most {} pictures", field, kMaxPictures);
}

void check_token_text(std::string_view text, const std::string& field) {
  if (text.size() > kMaxTokenTextBytes)
    reject(field, fmt::format("a text in it is longer than the limit of {} bytes", kMaxTokenTextBytes));
}

void check_token(int token, const Lexicon& lexicon, const std::string& field) {
  if (token < 0 || token >= lexicon.size)
    reject(field, fmt::format("token {} is outside the model's vocabulary of {}", token, lexicon.size));
}

std::vector<PictureSource> read_picture_list(Fields& holder, std::string_view key) {
  std::vector<PictureSource> sources;
  const Json* list = holder.find(key);
  if (list == nullptr) return sources;
  if (!list->is_array()) reject_type(holder.name(key), "a list", *list);
  check_picture_count(list->size(), holder.name(key));
  for (const Json& item : *list) {
    std::string field = fmt::format("{}[{}]", holder.name(key), sources.size());
    if (!item.is_string()) reject_type(field, "a string", item);
    sources.push_back({item.get_ref<const std::string&>(), std::move(field)});
  }
  return sources;
}

Prompt read_prompt(const Json& given, const std::string& field, const Lexicon& lexicon,
                   const EncodeOptions& options, Pictures pictures) {
  check_prompt_bytes(prompt_text_bytes(given), lexicon.context, field);
  if (given.is_string())
    return {lexicon.tokenizer.encode(given.get_ref<const std::string&>(), options), given.get<std::string>()};
  if (given.contains("prompt_string")) {
    Fields parts(given, field);
    const Json& text = parts.require("prompt_string");
    std::vector<PictureSource> sources = read_picture_list(parts, "multimodal_data");
    for (const std::string& key : parts.unread(1))
      reject(field, fmt::format("{} is no part of a prompt", quote(key)));
    if (sources.empty()) return read_prompt(text, field, lexicon, options);
    if (pictures == Pictures::kRefused)
      throw UnsupportedError("{}: no pictures are read here", parts.name("multimodal_data"));
    return {.text = parts.get<std::string>("prompt_string"), .pictures = std::move(sources)};
  }
  if (!given.is_array()) reject_type(field, "a string or a list of tokens", given);
  Prompt prompt;
  EncodeOptions later = options;
  for (const Json& part : given) {
    if (part.is_string()) {
      std::ranges::copy(lexicon.tokenizer.encode(part.get_ref<const std::string&>(), later),
                        std::back_inserter(prompt.tokens));
    } else {
      check_token(prompt.tokens.emplace_back(convert<int>(part, field)), lexicon, field);
    }
    later.add_special = false;
  }
  return prompt;
}

std::vector<Prompt> read_prompts(const Json& given, const std::string& field, const Lexicon& lexicon,
                                 const EncodeOptions& options, Pictures pictures) {
  if (!given.is_array() || std::any_of(given.begin(), given.end(), std::mem_fn(&Json::is_number)))
    return {read_prompt(given, field, lexicon, options, pictures)};
  if (given.empty() || given.size() > kMaxResults)
    reject(field, fmt::format("it must have from 1 to {} items, not {}", kMaxResults, given.size()));
  std::vector<Prompt> prompts;
  size_t oversized_bytes = 0;  // all that cannot fit share one margin
  for (const Json& one : given) {
    const std::string name = fmt::format("{}[{}]", field, prompts.size());
    prompts.push_back(read_prompt(one, name, lexicon, options, pictures));
    if (std::ssize(prompts.back().tokens) > lexicon.context)
      check_prompt_bytes(oversized_bytes += prompt_text_bytes(one), lexicon.context, name);
  }
  return prompts;
}

}  // namespace suri
