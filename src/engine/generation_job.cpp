#include "engine/generation_job.h"

#include <algorithm>
#include <utility>

#include "base/range.h"
#include "engine/context_shift.h"
#include "engine/landmarks.h"
#include "text/prompt_size.h"

namespace suri {
namespace {

// What the completions of a request share.
struct Order {
  Request request;
  std::optional<ContextShift> shift;
  std::set<int> landmarks;
  std::shared_ptr<LoadedVision> vision;
};

class GenerationJob final : public Job {
 public:
  GenerationJob(Context& context, const IndexedTokenizer& vocabulary, std::shared_ptr<const Order> order,
                std::shared_ptr<Channel> channel, int index)
      : Job(context, std::move(channel), index, PassId::kLogits),
        vocabulary_(vocabulary),
        order_(std::move(order)),
        request_(order_->request) {
    prompt_size_ = context.model().decoder_start ? 1 : static_cast<int>(request_.prompt.size());
    scored_ = request_.prompt_logprobs && index == 0 ? 0 : prompt_size_ - 1;
    use_cache = request_.use_cache || index > 0;
    reports_progress = request_.reports_progress;
    awaits_disk = request_.use_cache && index == 0;
    piece_.timings.prompt_tokens = static_cast<int>(request_.prompt.size());
    if (index == 0)
      writer_.emplace(request_, vocabulary, index);  // so that its errors reach the caller at once
  }

  void unpack() override {
    if (!text.empty()) return;
    const std::optional<Token> start = context_.model().decoder_start;
    (start ? source : text) = request_.prompt;
    if (is_guided()) (start ? other_source_ : other_text_) = request_.negative_prompt;
    if (start) text = other_text_ = {*start};
    pictures = TileReader(request_.tiles, order_->vision);
    adapters = request_.adapters;
    landmarks = order_->landmarks;
    anchor = choose_anchor(landmarks);
    if (!writer_) writer_.emplace(request_, vocabulary_, piece_.index);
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
    } else if (!is_guided()) {
      append(logits);
    } else if (!reads_negative_) {
      positive_logits_.assign(logits.begin(), logits.end());
      swap_texts();
    } else {
      swap_texts();
      append(positive_logits_, logits);
    }
  }

  DraftLimits draft_limits(const DraftLimits& usual) const override {
    DraftLimits limits = request_.draft_limits.value_or(usual);
    if (request_.max_tokens >= 0)
      limits.most = std::min(limits.most, request_.max_tokens - piece_.timings.generated_tokens - 1);
    if (is_guided()) limits.most = 0;
    return limits;
  }

  void find_forced_tokens(std::vector<Token>& tokens) override { writer_->find_forced_tokens(tokens); }

  Token guess(std::span<float> logits, int ahead) override {
    return writer_->guess(logits, text, prompt_size_ + piece_.timings.generated_tokens, ahead);
  }

  bool has_changed_text() override { return std::exchange(has_changed_text_, false); }

  Demand shift_demand() const override { return order_->shift->demand(sequence); }

  void shift() override {
    const RowSpan dropped = order_->shift->apply(context_, sequence, pictures);
    if (order_->shift->is_in_place())
      dropped_.insert(dropped_.end(), text.begin() + dropped.begin, text.begin() + dropped.end);
    text.erase(text.begin() + dropped.begin, text.begin() + dropped.end);
    landmarks.clear();
  }

  bool has_had_its_turn() const override {
    return request_.max_tokens < 0 && piece_.timings.generated_tokens > generated_at_pause_;
  }

  // Shifted rows remember the dropped tokens, so they come back only by doing all the shifts again.
  void note_pause() override {
    Job::note_pause();
    generated_at_pause_ = piece_.timings.generated_tokens;
    if (dropped_.empty()) return;
    text.insert(text.begin() + order_->shift->keep(), dropped_.begin(), dropped_.end());
    dropped_.clear();
  }

 private:
  bool is_guided() const { return request_.guidance_scale != 1; }

  bool has_room() const {
    const bool both_fit = !is_guided() || std::ssize(text) + std::ssize(other_text_) <= context_.plan().size;
    return both_fit && std::max(std::ssize(text), std::ssize(other_text_)) <= context_.max_length();
  }

  void swap_texts() {
    text.swap(other_text_);
    source.swap(other_source_);
    std::swap(pictures, other_pictures_);
    landmarks.clear();
    reads_negative_ = !reads_negative_;
    has_changed_text_ = use_cache = true;
  }

  void append(std::span<float> logits, std::span<const float> negative_logits = {}) {
    const Token token = writer_->choose(logits, negative_logits, text,
                                        prompt_size_ + piece_.timings.generated_tokens, piece_);
    note_output();
    text.push_back(token);
    if (is_guided()) other_text_.push_back(token);
    std::optional<Finish> limit;
    if (!order_->shift && !has_room()) limit = Finish::kContextFull;
    if (++piece_.timings.generated_tokens == request_.max_tokens) limit = Finish::kMaxTokens;
    if (const std::optional<Finish> reason = writer_->write(token, limit, piece_)) finish(*reason);
  }

  const IndexedTokenizer& vocabulary_;
  std::shared_ptr<const Order> order_;
  const Request& request_;
  std::optional<ReplyWriter> writer_;
  int prompt_size_ = 0;
  int scored_ = 0;  // tokens of the prompt whose successor has its log-probability
  std::vector<Token> dropped_;
  int generated_at_pause_ = 0;

  // With guidance, the two texts take turns.
  std::vector<Token> other_text_;
  std::vector<Token> other_source_;
  TileReader other_pictures_;
  std::vector<float> positive_logits_;
  bool reads_negative_ = false;
  bool has_changed_text_ = false;
};

void check_prompt(const Context& context, std::span<const Token> prompt, std::string_view name,
                  std::span<const PlacedTile> tiles = {}) {
  if (prompt.empty()) throw ArgumentError("{} is empty", name);
  check_prompt_tokens(prompt.size(), context.max_length(), name);
  int checked = 0;
  for (const PlacedTile& tile : tiles) {
    if (tile.first < checked || tile.end() > std::ssize(prompt))
      throw ArgumentError("a picture at token {} is not in its place in {}", tile.first, name);
    context.check_tokens(prompt.subspan(checked, tile.first - checked));
    checked = tile.end();
  }
  context.check_tokens(prompt.subspan(checked));
}

std::shared_ptr<LoadedVision> encoder_for(const Context& context, const Request& request) {
  if (request.tiles.empty()) return nullptr;
  std::shared_ptr<LoadedVision> loaded = context.vision();
  if (!loaded) throw UnsupportedError("{}: no encoder of pictures is loaded", context.model().path);
  if (request.vision != nullptr && request.vision != loaded->vision.get())
    throw ArgumentError("the pictures were prepared for another encoder than the one that is loaded");
  if (request.prompt_logprobs) throw UnsupportedError("a prompt with pictures has no log-probabilities");
  return loaded;
}

void check_request(const Context& context, const Request& request) {
  const Model& model = context.model();
  context.output_width(PassId::kLogits);
  if (context.reads_whole(PassId::kLogits))
    throw UnsupportedError("{}: a bidirectional model cannot generate text", model.path);
  check_prompt(context, request.prompt, "the prompt", request.tiles);
  context.check_adapters(request.adapters);
  check_sampling(request.sampling, model.vocabulary);
  check_range("the count of completions", request.completions, 1, kMaxCompletions);
  context.check_tokens(request.stop_tokens);
  check_range("the count of tokens that stop or are spelled",
              request.stop_tokens.size() + request.spelled.size(), 0, kMaxStopStrings);
  check_range("the most tokens", request.max_tokens, -1);
  check_range("the reasoning budget", request.reasoning_budget, -1);
  if (request.draft_limits) check_draft_limits(*request.draft_limits);
  check_range("cfg-scale", request.guidance_scale, -1000, 1000);
  for (const int count : {request.logprobs.value_or(0), request.prompt_logprobs.value_or(0)}) {
    check_range("the count of log-probabilities", count, 0, kMaxTopLogprobs);
  }
  if (request.reasoning_budget >= 0 && !request.syntax)
    throw ArgumentError("a reasoning budget needs a chat");
  if (request.guidance_scale != 1) {
    check_prompt(context, request.negative_prompt, "the negative prompt");
    if (const auto both = std::ssize(request.prompt) + std::ssize(request.negative_prompt);
        both > context.plan().size) {
      throw LimitError("the prompt and the negative prompt have {} tokens, more than the context of {}", both,
                       context.plan().size);
    }
    if (request.context_shift) throw UnsupportedError("guidance cannot go with context shift");
  }
  if (request.prompt_logprobs && model.decoder_start)
    throw UnsupportedError("an encoder's input has no log-probabilities");
}

}  // namespace

Submission prepare_generation(Context& context, const IndexedTokenizer& vocabulary, Request request) {
  const Tokenizer& tokenizer = vocabulary.tokenizer;
  check_request(context, request);
  auto order = std::make_shared<Order>(Order{std::move(request)});
  const Request& asked = order->request;
  order->vision = encoder_for(context, asked);
  if (asked.context_shift) {
    const bool has_source = context.model().decoder_start.has_value();
    const int keep = asked.keep == -1 ? (has_source ? 1 : static_cast<int>(asked.prompt.size())) : asked.keep;
    order->shift.emplace(context, keep == 0 && (has_source || asked.prompt[0] == tokenizer.bos()) ? 1 : keep,
                         !asked.tiles.empty());
  }
  if (!context.model().decoder_start) order->landmarks = find_landmarks(asked, tokenizer);

  auto channel = std::make_shared<Channel>(asked.completions, asked.unread_logprobs);
  Submission submission{.stream = Stream(channel)};
  for (int index = 0; index < asked.completions; ++index) {
    submission.jobs.push_back(std::make_unique<GenerationJob>(context, vocabulary, order, channel, index));
  }
  return submission;
}

}  // namespace suri
