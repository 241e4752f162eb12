// /v1/completions.
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/utf8.h"
#include "server/routes/generation.h"
#include "server/routes/wording.h"
#include "text/detokenizer.h"

namespace suri::server {
namespace {

// A part of a character is written as OpenAI does, which also keeps such tokens apart as keys.
std::string token_label(std::string_view piece) {
  if (find_invalid_utf8(piece) == std::string_view::npos) return std::string(piece);
  std::string label = "bytes:";
  for (const uint8_t byte : piece) label += fmt::format("\\x{:02x}", byte);
  return label;
}

// The lists of `logprobs` for one choice, a part at a time.
class TokenTable {
 public:
  TokenTable(const Tokenizer& tokenizer, DecodeOptions options)
      : tokenizer_(tokenizer), detokenizer_(tokenizer, std::move(options)) {}

  // The first token of a prompt has no step.
  void add(Token token, const TokenLogprobs* step) {
    lists_["tokens"].push_back(token_label(tokenizer_.piece(token)));
    lists_["token_logprobs"].push_back(step != nullptr ? Json(finite_logprob(step->chosen.logprob)) : Json());
    lists_["text_offset"].push_back(offset_);
    offset_ += count_characters(detokenizer_.push(token));
    Json& likeliest = lists_["top_logprobs"].emplace_back();
    if (step == nullptr) return;
    for (const TokenLogprob other : step->likeliest)
      likeliest.emplace(token_label(tokenizer_.piece(other.token)), finite_logprob(other.logprob));
    likeliest.emplace(token_label(tokenizer_.piece(token)), finite_logprob(step->chosen.logprob));
  }

  Json take() { return std::exchange(lists_, empty_lists()); }

 private:
  static Json empty_lists() {
    return {{"tokens", Json::array()},
            {"token_logprobs", Json::array()},
            {"top_logprobs", Json::array()},
            {"text_offset", Json::array()}};
  }

  const Tokenizer& tokenizer_;
  Detokenizer detokenizer_;
  size_t offset_ = 0;  // in characters
  Json lists_ = empty_lists();
};

class TextPresenter final : public ChoicesPresenter {
 public:
  // `echoed` is empty without an echo.
  TextPresenter(const Style& style, const Request& request, const Tokenizer& tokenizer,
                std::vector<Prompt> echoed)
      : ChoicesPresenter(style),
        tokenizer_(tokenizer),
        echoed_(std::move(echoed)),
        completions_(request.completions),
        has_logprobs_(request.logprobs.has_value()),
        as_probabilities_(request.logprobs_after_sampling) {}

 private:
  Json whole_choice(const Result& piece) override {
    const bool is_output = piece.finish || !piece.tokens.empty();
    const Prompt* echo = echoed_.empty() ? nullptr : &echoed_[piece.index / completions_];
    std::string text = piece.text;
    Json logprobs;
    if (is_output) {
      // A text comes back as it was given, without the BOS that it got.
      const DecodeOptions decoding{.show_control = echo != nullptr && !echo->text,
                                   .starts_text = echo != nullptr};
      const auto [entry, is_first] = tables_.try_emplace(piece.index, tokenizer_, decoding);
      if (is_first && echo != nullptr)
        text.insert(0, echo->text ? *echo->text : spell_tokens(echo->tokens, tokenizer_, true));
      if (has_logprobs_) logprobs = describe(piece, is_first ? echo : nullptr, entry->second);
    }
    return {{"index", piece.index},
            {"text", std::move(text)},
            {"logprobs", std::move(logprobs)},
            {"finish_reason", finish_reason(piece.finish)}};
  }

  Json describe(const Result& piece, const Prompt* echo, TokenTable& table) const {
    if (echo != nullptr) table.add(echo->tokens[0], nullptr);
    for (const TokenLogprobs& step : piece.prompt_logprobs) table.add(step.chosen.token, &step);
    for (const TokenLogprobs& step : piece.logprobs) table.add(step.chosen.token, &step);
    Json lists = table.take();
    if (echoed_.empty())
      lists["content"] =
          describe_logprobs(piece.logprobs, tokenizer_, as_probabilities_);  // llama-server's form
    return lists;
  }

  std::vector<Json> new_choices(const Result& piece) override { return {whole_choice(piece)}; }

  const Tokenizer& tokenizer_;
  std::vector<Prompt> echoed_;
  int completions_;
  bool has_logprobs_;
  bool as_probabilities_;
  std::map<int, TokenTable> tables_;
};

// The engine scores a prompt for its first completion only.
std::vector<Request> with_scored_prompts(const std::vector<Request>& requests) {
  std::vector<Request> singles;
  size_t logprobs = 0;
  for (const Request& request : requests) {
    logprobs += request.prompt.size() * request.completions * (*request.logprobs + 1);
    if (logprobs > kMaxLogprobs)
      reject("logprobs", fmt::format("the prompts would have more than {} of them", kMaxLogprobs));
    for (int completion = 0; completion < request.completions; ++completion) {
      Request& single = singles.emplace_back(request);
      single.completions = 1;
      single.sampling.seed += completion;
      single.prompt_logprobs = request.logprobs;
      single.reports_progress = false;
    }
  }
  return singles;
}

}  // namespace

HttpResponse text_completions(Call& call) {
  Service& service = call.service;
  Ask ask = read_ask(call);
  read_logprobs_count(call.body, ask.request);
  const bool echoes = call.body.get("echo", false);
  std::vector<Prompt> prompts =
      read_prompts(call.body.require("prompt"), "prompt", service.lexicon(), {}, Pictures::kTaken);
  const bool has_pictures =
      !std::ranges::all_of(prompts, [](const Prompt& one) { return one.pictures.empty(); });
  if (has_pictures && echoes && ask.request.logprobs)
    reject("echo", "a prompt with pictures has no log-probabilities");
  std::vector<Request> requests = raw_requests(ask, prompts, service);
  if (const auto suffix = call.body.get<std::string>("suffix", ""); !suffix.empty()) {
    if (echoes || prompts.size() > 1 || !prompts[0].text || has_pictures)
      reject("suffix", "it needs one prompt, as a string, and no echo");
    check_prompt_bytes(suffix.size(), service.max_length(), "suffix");
    service.infill.fill(requests[0], {*prompts[0].text, suffix}, INT_MAX);
  }
  if (echoes && ask.request.logprobs) requests = with_scored_prompts(requests);
  if (!echoes) prompts.clear();
  for (Prompt& prompt : prompts) prompt.pictures.clear();  // they point into the body

  const ChoicesPresenter::Style style{
      random_id("cmpl-"),      service.name(),
      "text_completion",       "text_completion",
      ask.request.completions, call.body.object("stream_options").get("include_usage", false),
      ask.times_each_piece,    true};
  Work work = start_work(service, ask, std::move(requests), "prompt");
  return answer_with(
      std::move(work),
      std::make_unique<TextPresenter>(style, ask.request, service.tokenizer, std::move(prompts)),
      ask.is_stream, service.metrics);
}

}  // namespace suri::server
