#include "server/routes/wording.h"

#include <fmt/core.h>

#include <cmath>
#include <ctime>
#include <nlohmann/json.hpp>
#include <random>

#include "server/routes/routes.h"
#include "text/detokenizer.h"

namespace suri::server {

std::string random_id(std::string_view start) {
  std::random_device random;
  return fmt::format("{}{:08x}{:08x}{:08x}{:08x}", start, random(), random(), random(), random());
}

std::string spell_tokens(std::span<const Token> tokens, const Tokenizer& tokenizer, bool starts_text) {
  Detokenizer detokenizer(tokenizer, {.show_control = true, .starts_text = starts_text});
  std::string text;
  for (const Token token : tokens) text += detokenizer.push(token);
  return text += detokenizer.finish();
}

// The first token comes out of the prompt's last step, so the time of generating covers only the others.
Json describe_timings(const Timings& timings) {
  const auto ratio = [](double count, double per) { return per > 0 ? count / per : 0; };
  const int read = timings.prompt_tokens - timings.cached_tokens;
  const int later = std::max(timings.generated_tokens - 1, 0);
  return {{"cache_n", timings.cached_tokens},
          {"prompt_n", read},
          {"prompt_ms", 1000 * timings.prompt_seconds},
          {"prompt_per_token_ms", ratio(1000 * timings.prompt_seconds, read)},
          {"prompt_per_second", ratio(read, timings.prompt_seconds)},
          {"predicted_n", timings.generated_tokens},
          {"predicted_ms", 1000 * timings.generation_seconds},
          {"predicted_per_token_ms", ratio(1000 * timings.generation_seconds, later)},
          {"predicted_per_second", ratio(later, timings.generation_seconds)},
          {"queue_ms", 1000 * timings.queue_seconds}};
}

void add_progress(const Result& piece, Json& chunk) {
  const Timings& timings = piece.timings;
  if (timings.read_tokens == 0 || timings.generated_tokens > std::ssize(piece.tokens)) return;
  chunk["prompt_progress"] = {{"total", timings.prompt_tokens},
                              {"cache", timings.cached_tokens},
                              {"processed", timings.read_tokens},
                              {"time_ms", std::lround(1000 * timings.prompt_seconds)}};
}

Json describe_usage(std::span<const Result> results, int results_per_prompt) {
  int64_t prompt = 0, cached = 0, generated = 0, reasoning = 0;
  for (const Result& result : results) {
    generated += result.timings.generated_tokens;
    reasoning += result.timings.reasoning_tokens;
    if (result.index % results_per_prompt != 0) continue;
    prompt += result.timings.prompt_tokens;
    cached += result.timings.cached_tokens;
  }
  return {{"prompt_tokens", prompt},
          {"completion_tokens", generated},
          {"total_tokens", prompt + generated},
          {"prompt_tokens_details", {{"cached_tokens", cached}}},
          {"completion_tokens_details", {{"reasoning_tokens", reasoning}}}};
}

bool is_cut_short(Finish finish) {
  return finish != Finish::kEnd && finish != Finish::kStopString && finish != Finish::kToolCalls;
}

Json finish_reason(std::optional<Finish> finish) {
  if (!finish) return nullptr;
  return is_cut_short(*finish) ? "length" : finish == Finish::kToolCalls ? "tool_calls" : "stop";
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

ChoicesPresenter::ChoicesPresenter(Style style) : style_(std::move(style)), created_(std::time(nullptr)) {}

Json ChoicesPresenter::chunk_with(Json choices) const {
  return {{"id", style_.id},       {"object", style_.chunk_object}, {"created", created_},
          {"model", style_.model}, {"system_fingerprint", kBuild},  {"choices", std::move(choices)}};
}

std::string ChoicesPresenter::whole(std::span<const Result> results) {
  Json response = chunk_with(Json::array());
  response["object"] = style_.object;
  for (const Result& result : results) response["choices"].push_back(whole_choice(result));
  response["usage"] = describe_usage(results, style_.results_per_prompt);
  response["timings"] = describe_timings(results[0].timings);
  return dump(response);
}

void ChoicesPresenter::add(const Result& piece, Events& events) {
  for (Json& choice : new_choices(piece)) {
    const bool ends = !choice["finish_reason"].is_null();
    Json chunk = chunk_with(Json::array({std::move(choice)}));
    if (style_.streams_usage) chunk["usage"] = nullptr;
    if (ends && style_.ends_with_usage && !style_.streams_usage)
      chunk["usage"] = describe_usage({&piece, 1}, 1);
    if (ends || (style_.times_each_piece && !piece.tokens.empty()))
      chunk["timings"] = describe_timings(piece.timings);
    if (!ends) add_progress(piece, chunk);
    events.send(chunk);
  }
}

void ChoicesPresenter::end(std::span<const Result> results, Events& events) {
  if (style_.streams_usage) {
    Json chunk = chunk_with(Json::array());
    chunk.update({{"usage", describe_usage(results, style_.results_per_prompt)},
                  {"timings", describe_timings(results[0].timings)}});
    events.send(chunk);
  }
  events.send_done();
}

}  // namespace suri::server
