#include "protocol/sampling_fields.h"

#include <fmt/ranges.h>

#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>

#include "protocol/prompt_fields.h"

namespace suri {
namespace {

constexpr size_t kMaxBiasedTokens = size_t{1} << 20;

template <class Options, class Visit>
void for_each_setting(Options& options, Visit visit) {
  visit("temperature", options.temperature);
  visit("dynatemp_range", options.dynatemp_range);
  visit("dynatemp_exponent", options.dynatemp_exponent);
  visit("top_k", options.top_k);
  visit("top_p", options.top_p);
  visit("min_p", options.min_p);
  visit("top_n_sigma", options.top_n_sigma);
  visit("xtc_probability", options.xtc_probability);
  visit("xtc_threshold", options.xtc_threshold);
  visit("typical_p", options.typical_p);
  visit("tfs_z", options.tail_free_z);
  visit("min_keep", options.min_keep);
  visit("repeat_last_n", options.repeat_last_n);
  visit("repeat_penalty", options.repeat_penalty);
  visit("presence_penalty", options.presence_penalty);
  visit("frequency_penalty", options.frequency_penalty);
  visit("dry_multiplier", options.dry_multiplier);
  visit("dry_base", options.dry_base);
  visit("dry_allowed_length", options.dry_allowed_length);
  visit("dry_penalty_last_n", options.dry_penalty_last_n);
  visit("dry_sequence_breakers", options.dry_sequence_breakers);
  visit("mirostat", options.mirostat);
  visit("mirostat_tau", options.mirostat_tau);
  visit("mirostat_eta", options.mirostat_eta);
}

// {"15043": 1}, or [[15043, 1], ["Hello", false]]. A text stands for each of its tokens, and false bans.
std::vector<LogitBias> read_biases(const Json& given, const Tokenizer& tokenizer) {
  const std::string field = "logit_bias";
  std::vector<LogitBias> biases;
  const auto add = [&](const Json& target, const Json& amount) {
    const float bias = amount == false ? -HUGE_VALF : convert<float>(amount, field);
    if (target.is_string()) check_token_text(target.get_ref<const std::string&>(), field);
    const std::vector<Token> tokens =
        target.is_string() ? tokenizer.encode(target.get_ref<const std::string&>(), {.add_special = false})
                           : std::vector{convert<int>(target, field)};
    for (const Token token : tokens) biases.push_back({token, bias});
    if (biases.size() > kMaxBiasedTokens)
      reject(field, fmt::format("it has more than {} tokens", kMaxBiasedTokens));
  };
  if (!given.is_structured()) reject_type(field, "an object or a list of pairs", given);
  for (const auto& [key, value] : given.items()) {
    if (given.is_object()) {
      Token token = 0;
      const auto [stop, status] = std::from_chars(key.data(), key.data() + key.size(), token);
      add(status == std::errc{} && stop == key.data() + key.size() ? Json(token) : Json(key), value);
    } else if (value.is_array() && value.size() == 2) {
      add(value[0], value[1]);
    } else {
      reject(field, "each item must be a pair of a token and a bias");
    }
  }
  return biases;
}

}  // namespace

void read_sampling(Fields& body, const Tokenizer& tokenizer, SamplingOptions& options) {
  body.limit_items("dry_sequence_breakers", kMaxDryBreakers);
  body.limit_items("samplers", kMaxSamplers);
  body.read({"repetition_penalty"}, options.repeat_penalty);
  for_each_setting(options, [&](std::string_view key, auto& value) { body.read({key}, value); });
  if (options.top_k == -1) options.top_k = 0;
  if (const Json* biases = body.find("logit_bias")) options.logit_biases = read_biases(*biases, tokenizer);
  if (const Json* samplers = body.find("samplers")) {
    options.samplers =
        samplers->is_string()
            ? samplers_lettered(samplers->get_ref<const std::string&>())
            : samplers_named(fmt::format(
                  "{}", fmt::join(convert<std::vector<std::string>>(*samplers, "samplers"), ";")));
  }
}

Json describe_settings(const Request& request) {
  Json settings = {{"seed", request.sampling.seed}};
  for_each_setting(request.sampling, [&]<class T>(const char* key, const T& value) {
    if constexpr (std::is_same_v<T, float>) {
      settings[key] = Json::parse(fmt::format("{}", value));  // 0.8, not 0.800000011920929
    } else {
      settings[key] = value;
    }
  });
  settings.update({{"stop", request.stop},
                   {"max_tokens", request.max_tokens},
                   {"n_predict", request.max_tokens},
                   {"n_keep", request.keep},
                   {"ignore_eos", request.ignore_end},
                   {"n_probs", request.logprobs.value_or(0)},
                   {"post_sampling_probs", request.logprobs_after_sampling},
                   {"samplers", Json::array()}});
  for (const SamplerKind kind : request.sampling.samplers) settings["samplers"].push_back(sampler_name(kind));
  return settings;
}

}  // namespace suri
