#include "protocol/descriptions.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "engine/image_prompt.h"
#include "text/detokenizer.h"

namespace suri {

std::string spell_tokens(std::span<const Token> tokens, const Tokenizer& tokenizer, bool starts_text) {
  std::string text;
  for (auto next = tokens.begin(); next != tokens.end();) {
    const auto words_end = std::find_if(next, tokens.end(), is_image_token);
    text += detokenize(tokenizer, {next, words_end},
                       {.show_control = true, .starts_text = starts_text && next == tokens.begin()});
    if (words_end != tokens.end()) text += kMediaMarker;
    next = std::find_if_not(words_end, tokens.end(), is_image_token);
  }
  return text;
}

// The first token comes out of the prompt's last step, so the time of generating covers only the others.
Json describe_timings(const Timings& timings) {
  const auto ratio = [](double count, double per) { return per > 0 ? count / per : 0; };
  const int read = timings.prompt_tokens - timings.cached_tokens;
  const int later = std::max(timings.generated_tokens - 1, 0);
  Json described = {{"cache_n", timings.cached_tokens},
                    {"prompt_n", read},
                    {"prompt_ms", 1000 * timings.prompt_seconds},
                    {"prompt_per_token_ms", ratio(1000 * timings.prompt_seconds, read)},
                    {"prompt_per_second", ratio(read, timings.prompt_seconds)},
                    {"predicted_n", timings.generated_tokens},
                    {"predicted_ms", 1000 * timings.generation_seconds},
                    {"predicted_per_token_ms", ratio(1000 * timings.generation_seconds, later)},
                    {"predicted_per_second", ratio(later, timings.generation_seconds)},
                    {"queue_ms", 1000 * timings.queue_seconds}};
  if (timings.drafted_tokens > 0)
    described.update({{"draft_n", timings.drafted_tokens}, {"draft_n_accepted", timings.accepted_tokens}});
  return described;
}

void add_progress(const Result& piece, Json& chunk) {
  const Timings& timings = piece.timings;
  if (timings.read_tokens == 0 || timings.generated_tokens > std::ssize(piece.tokens)) return;
  chunk["prompt_progress"] = {{"total", timings.prompt_tokens},
                              {"cache", timings.cached_tokens},
                              {"processed", timings.read_tokens},
                              {"time_ms", std::lround(1000 * timings.prompt_seconds)}};
}

float finite_logprob(float logprob) { return std::max(logprob, -9999.0F); }

Json describe_logprobs(std::span<const TokenLogprobs> steps, const Tokenizer& tokenizer,
                       bool as_probabilities) {
  const auto describe = [&](TokenLogprob one) {
    const std::string_view piece = tokenizer.piece(one.token);
    return Json{{"id", one.token},
                {"token", piece},
                {"bytes", std::vector<uint8_t>(piece.begin(), piece.end())},
                {as_probabilities ? "prob" : "logprob",
                 as_probabilities ? std::exp(one.logprob) : finite_logprob(one.logprob)}};
  };
  Json list = Json::array();
  for (const TokenLogprobs& step : steps) {
    Json& likeliest =
        list.emplace_back(describe(step.chosen))[as_probabilities ? "top_probs" : "top_logprobs"] =
            Json::array();
    for (const TokenLogprob other : step.likeliest) likeliest.push_back(describe(other));
  }
  return list;
}

}  // namespace suri
