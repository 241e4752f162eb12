#include "protocol/prompt_fields.h"

#include <nlohmann/json.hpp>

#include "protocol/limits.h"

namespace suri {

void check_token(int token, const Lexicon& lexicon, const std::string& field) {
  if (token < 0 || token >= lexicon.size)
    reject(field, fmt::format("token {} is outside the model's vocabulary of {}", token, lexicon.size));
}

Prompt read_prompt(const Json& given, const std::string& field, const Lexicon& lexicon,
                   const EncodeOptions& options) {
  if (given.is_string())
    return {lexicon.tokenizer.encode(given.get_ref<const std::string&>(), options), given.get<std::string>()};
  if (given.contains("prompt_string") && given.size() == 1)
    return read_prompt(given.front(), field, lexicon, options);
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
                                 const EncodeOptions& options) {
  if (!given.is_array() || std::any_of(given.begin(), given.end(), std::mem_fn(&Json::is_number)))
    return {read_prompt(given, field, lexicon, options)};
  if (given.empty() || given.size() > kMaxResults)
    reject(field, fmt::format("it must have from 1 to {} items, not {}", kMaxResults, given.size()));
  std::vector<Prompt> prompts;
  for (const Json& one : given)
    prompts.push_back(read_prompt(one, fmt::format("{}[{}]", field, prompts.size()), lexicon, options));
  return prompts;
}

}  // namespace suri
