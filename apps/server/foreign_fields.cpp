#include "server/foreign_fields.h"

#include <mutex>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/log.h"

namespace suri::server {
namespace {

constexpr size_t kMostWarnings = 100;

// Each with the values that change nothing.
constexpr std::string_view kUnimplemented = R"({
  "n_discard": [0], "adaptive_target": [-1], "parse_tool_calls": [true], "generation_prompt": [""],
  "reasoning_budget_message": [""], "image_data": [[]], "multimodal_data": [[]],
  "audio": [], "modalities": [["text"]], "functions": [[]], "function_call": ["none"], "web_search_options": [],
  "moderation": [], "best_of": [1], "background": [false], "conversation": [], "container": [], "mcp_servers": [[]],
  "min_tokens": [0], "use_beam_search": [false], "num_beams": [1], "length_penalty": [1], "bad_words": [[]],
  "allowed_token_ids": [], "guided_json": [], "guided_regex": [], "guided_choice": [], "guided_grammar": [],
  "structured_outputs": [], "truncate_prompt_tokens": [], "include_stop_str_in_output": [false], "chat_template": [],
  "add_special_tokens": [], "prompt_logprobs": [], "cfg_scale": [1], "guidance_scale": [1], "negative_prompt": [""]
})";

constexpr std::string_view kHarmless[] = {"model",
                                          "user",
                                          "metadata",
                                          "store",
                                          "service_tier",
                                          "safety_identifier",
                                          "prompt_cache_key",
                                          "prompt_cache_retention",
                                          "prompt_cache_options",
                                          "prediction",
                                          "cache_control",
                                          "context_management",
                                          "stream_options",
                                          "n_cache_reuse",
                                          "t_max_prompt_ms",
                                          "backend_sampling",
                                          "adaptive_decay"};

}  // namespace

void refuse_unimplemented(Fields& body) {
  static const Json unimplemented = Json::parse(kUnimplemented);
  for (const auto& [key, neutral] : unimplemented.get_ref<const Json::object_t&>()) {
    const Json* value = body.find(key);
    if (value == nullptr || std::find(neutral.begin(), neutral.end(), *value) != neutral.end()) continue;
    const std::string other = neutral.empty() ? "" : " or give " + dump(neutral[0]);
    throw Failure{400, fmt::format("{}: it is not supported; leave it out{}", key, other), key,
                  "not_supported_error"};
  }
}

void warn_of_unknown(const Fields& body) {
  static std::mutex mutex;
  static std::set<std::string> warned;
  for (const std::string& key : body.unread(kMostWarnings)) {
    if (std::ranges::find(kHarmless, key) != std::end(kHarmless) || key.starts_with("speculative")) continue;
    const std::lock_guard lock(mutex);
    if (warned.size() < kMostWarnings && warned.insert(quote(key)).second)
      log(LogLevel::kWarning,
          fmt::format("a request has the field {}, which its route does not know", quote(key)));
  }
}

}  // namespace suri::server
