#include "server/routes/wording.h"

#include <fmt/format.h>

#include <ctime>
#include <nlohmann/json.hpp>
#include <random>

#include "server/routes/routes.h"

namespace suri::server {

std::string random_id(std::string_view start) {
  std::random_device random;
  return fmt::format("{}{:08x}{:08x}{:08x}{:08x}", start, random(), random(), random(), random());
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
