#include "engine/generation_job.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "engine/context_shift.h"
#include "engine/landmarks.h"
#include "engine/stop_matcher.h"
#include "text/detokenizer.h"

namespace suri {
namespace {

// What the completions of a request share.
struct Order {
  Request request;
  std::vector<Token> banned;
  std::optional<ContextShift> shift;
  std::set<int> landmarks;
};

SamplingOptions with_seed_plus(SamplingOptions options, int index) {
  options.seed += index;
  return options;
}

class GenerationJob final : public Job {
 public:
  GenerationJob(Context& context, const Tokenizer& tokenizer, std::shared_ptr<const Order> order,
                std::shared_ptr<Channel> channel, int index)
      : Job(context, std::move(channel), index, PassId::kLogits),
        tokenizer_(tokenizer),
        order_(std::move(order)),
        request_(order_->request),
        sampler_(with_seed_plus(request_.sampling, index)),
        detokenizer_(tokenizer, {.starts_text = request_.starts_text}),
        stops_(request_.stop) {
    prompt_size_ = context.model().decoder_start ? 1 : static_cast<int>(request_.prompt.size());
    scored_ = request_.prompt_logprobs && index == 0 ? 0 : prompt_size_ - 1;
    use_cache = request_.use_cache || index > 0;
    piece_.timings.prompt_tokens = static_cast<int>(request_.prompt.size());
  }

  void unpack() override {
    if (!text.empty()) return;
    const std::optional<Token> start = context_.model().decoder_start;
    (start ? source : text) = request_.prompt;
    if (start) text = {*start};
    landmarks = order_->landmarks;
    anchor = choose_anchor(landmarks);
  }

  RowSpan wanted() const override {
    const auto size = static_cast<int>(text.size());
    return {scored_ < prompt_size_ - 1 ? scored_ : size - 1, size};
  }

  bool is_streaming() const override { return piece_.timings.generated_tokens > 0; }

  void consume(int token, std::span<float> logits) override {
    if (scored_ < prompt_size_ - 1) {
      piece_.prompt_logprobs.push_back(find_logprobs(logits, text[token + 1], *request_.prompt_logprobs));
      ++scored_;
    } else if (request_.max_tokens == 0) {
      finish(Finish::kMaxTokens);
    } else {
      append(choose(logits));
    }
  }

  Demand shift_demand() const override { return order_->shift->demand(sequence); }

  void shift() override {
    const RowSpan dropped = order_->shift->apply(context_, sequence);
    if (order_->shift->is_in_place())
      dropped_.insert(dropped_.end(), text.begin() + dropped.begin, text.begin() + dropped.end);
    text.erase(text.begin() + dropped.begin, text.begin() + dropped.end);
    landmarks.clear();
  }

  // Shifted rows remember the dropped tokens, so they come back only by doing all the shifts again.
  void note_pause() override {
    Job::note_pause();
    if (dropped_.empty()) return;
    text.insert(text.begin() + order_->shift->keep(), dropped_.begin(), dropped_.end());
    dropped_.clear();
  }

 private:
  Token choose(std::span<float> logits) {
    banned_logits_.clear();
    for (const Token token : order_->banned)
      banned_logits_.push_back(std::exchange(logits[token], -HUGE_VALF));
    const Token chosen = sampler_.sample(logits, prompt_size_ + piece_.timings.generated_tokens);
    for (size_t i = 0; i < banned_logits_.size(); ++i) logits[order_->banned[i]] = banned_logits_[i];
    if (request_.logprobs) piece_.logprobs.push_back(find_logprobs(logits, chosen, *request_.logprobs));
    return chosen;
  }

  void append(Token token) {
    note_output();
    piece_.tokens.push_back(token);
    text.push_back(token);
    const int count = ++piece_.timings.generated_tokens;
    if (tokenizer_.ends_generation(token)) return end(Finish::kEnd);
    if (reaches_stop(detokenizer_.push(token))) return;
    if (count == request_.max_tokens) return end(Finish::kMaxTokens);
    if (!order_->shift && std::ssize(text) > context_.max_length()) end(Finish::kContextFull);
  }

  bool reaches_stop(std::string_view more) {
    const std::string* stop = stops_.push(more, piece_.text);
    if (stop == nullptr) return false;
    piece_.stop_string = *stop;
    finish(Finish::kStopString);
    return true;
  }

  void end(Finish reason) {
    if (reaches_stop(detokenizer_.finish())) return;
    stops_.flush(piece_.text);
    finish(reason);
  }

  const Tokenizer& tokenizer_;
  std::shared_ptr<const Order> order_;
  const Request& request_;
  Sampler sampler_;
  Detokenizer detokenizer_;
  StopMatcher stops_;
  int prompt_size_ = 0;
  int scored_ = 0;  // tokens of the prompt whose successor has its log-probability
  std::vector<Token> dropped_;
  std::vector<float> banned_logits_;
};

void check_request(const Context& context, const Request& request) {
  const Model& model = context.model();
  context.output_width(PassId::kLogits);
  if (context.reads_whole(PassId::kLogits))
    throw UnsupportedError("{}: a bidirectional model cannot generate text", model.path);
  if (request.prompt.empty()) throw ArgumentError("the prompt is empty");
  if (std::ssize(request.prompt) > context.max_length()) {
    throw LimitError("the prompt has {} tokens, more than the context of {}", request.prompt.size(),
                     context.max_length());
  }
  context.check_tokens(request.prompt);
  if (request.completions < 1 || request.completions > kMaxCompletions) {
    throw ArgumentError("the count of completions must be between 1 and {}, not {}", kMaxCompletions,
                        request.completions);
  }
  if (request.max_tokens < -1)
    throw ArgumentError("the most tokens must be -1 or more, not {}", request.max_tokens);
  for (const int count : {request.logprobs.value_or(0), request.prompt_logprobs.value_or(0)}) {
    if (count < 0 || count > kMaxTopLogprobs) {
      throw ArgumentError("the count of log-probabilities must be between 0 and {}, not {}", kMaxTopLogprobs,
                          count);
    }
  }
  if (request.prompt_logprobs && model.decoder_start)
    throw UnsupportedError("an encoder's input has no log-probabilities");
}

}  // namespace

Submission prepare_generation(Context& context, const Tokenizer& tokenizer, Request request) {
  check_request(context, request);
  auto order = std::make_shared<Order>(Order{std::move(request)});
  const Request& asked = order->request;
  for (Token token = 0; asked.ignore_end && token < context.model().vocabulary; ++token) {
    if (tokenizer.ends_generation(token)) order->banned.push_back(token);
  }
  if (asked.context_shift) {
    const bool has_source = context.model().decoder_start.has_value();
    const int keep = asked.keep == -1 ? (has_source ? 1 : static_cast<int>(asked.prompt.size())) : asked.keep;
    order->shift.emplace(context, keep == 0 && (has_source || asked.prompt[0] == tokenizer.bos()) ? 1 : keep);
  }
  if (!context.model().decoder_start) order->landmarks = find_landmarks(asked, tokenizer);

  auto channel = std::make_shared<Channel>(asked.completions);
  Submission submission{.stream = Stream(channel)};
  for (int index = 0; index < asked.completions; ++index) {
    submission.jobs.push_back(std::make_unique<GenerationJob>(context, tokenizer, order, channel, index));
  }
  return submission;
}

}  // namespace suri
