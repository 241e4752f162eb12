#include "engine/reply_writer.h"

#include "base/hash.h"
#include "constraint/matcher.h"

namespace suri {
namespace {

DecodeOptions decode_options(const Request& request) {
  DecodeOptions options{request.spells_control, request.starts_text, request.spelled};
  if (request.syntax) std::ranges::copy(request.syntax->spelled, std::back_inserter(options.spelled));
  if (request.grammar) std::ranges::copy(request.grammar->spelled, std::back_inserter(options.spelled));
  return options;
}

}  // namespace

const TokenIndex& IndexedTokenizer::index() const {
  return index_.get([&] { return TokenIndex(tokenizer); });
}

ReplyWriter::ReplyWriter(const Request& request, const IndexedTokenizer& vocabulary, int completion)
    : request_(request),
      tokenizer_(vocabulary.tokenizer),
      sampler_(request.sampling, tokenizer_, completion),
      guesser_(request.sampling, tokenizer_, completion),
      detokenizer_(tokenizer_, decode_options(request)),
      stops_(request.stop),
      lines_(request.line_limits) {
  if (request.grammar) {
    matcher_ = std::make_unique<Matcher>(*request.grammar, vocabulary.index(), detokenizer_.drops_space());
    if (!vocabulary.index().endings().empty()) ending_ = vocabulary.index().endings()[0];
  }
  banned_ = tokenizer_.suppressed();
  for (const auto [token, bias] : request.sampling.logit_biases) {
    if (bias == -HUGE_VALF) banned_.push_back(token);
  }
  if (request.syntax) {
    // With a fixed seed, the calls of a later turn must still get ids of their own.
    const uint64_t identity[] = {hash_bytes(request.prompt.data(), sizeof(Token) * request.prompt.size()),
                                 request.sampling.seed + completion};
    parser_.emplace(*request.syntax, hash_bytes(identity, sizeof identity));
  }
  if (!request.ignore_end) return;
  std::ranges::copy(request.stop_tokens, std::back_inserter(banned_));
  for (Token token = 0; token < tokenizer_.size(); ++token) {
    if (tokenizer_.ends_generation(token)) banned_.push_back(token);
  }
}

ReplyWriter::~ReplyWriter() = default;

bool ReplyWriter::ends_text(Token token) const {
  return tokenizer_.ends_generation(token) ||
         std::ranges::find(request_.stop_tokens, token) != request_.stop_tokens.end();
}

std::optional<Token> ReplyWriter::token_to_close_reasoning(Timings& counts) {
  const bool is_over_budget = parser_ && parser_->is_reasoning() &&
                              counts.reasoning_tokens++ >= request_.reasoning_budget &&
                              request_.reasoning_budget >= 0;
  if (is_over_budget && forced_.empty() && !detokenizer_.is_mid_character())
    forced_ = request_.syntax->reasoning_end;
  if (forced_.empty()) return std::nullopt;
  const Token token = forced_[0];
  forced_ = forced_.subspan(1);
  return !matcher_ || matcher_->allowed().contains(token) ? std::optional(token) : std::nullopt;
}

void ReplyWriter::ban_tokens(std::span<float> logits) const {
  for (const Token banned : banned_) {
    if (banned < std::ssize(logits)) logits[banned] = -HUGE_VALF;
  }
}

Token ReplyWriter::guess(std::span<float> logits, std::span<const Token> text, int position, int ahead) {
  if (matcher_ && ahead == 0) matcher_->allowed().apply(logits);
  ban_tokens(logits);
  return guesser_.sample(logits, text, position + ahead);
}

void ReplyWriter::find_forced_tokens(std::vector<Token>& tokens) {
  if (matcher_) matcher_->find_forced_tokens(tokens);
}

Token ReplyWriter::choose(std::span<float> logits, std::span<const float> negative_logits,
                          std::span<const Token> text, int position, Result& piece) {
  if (request_.logprobs) model_logits_.assign(logits.begin(), logits.end());
  std::optional<Token> token = token_to_close_reasoning(piece.timings);
  bool is_drawn = false;
  if (!token) {
    if (!negative_logits.empty()) guide(logits, negative_logits, request_.guidance_scale);
    if (matcher_) matcher_->allowed().apply(logits);
    ban_tokens(logits);
    // A text that is complete and cannot go on must end, whatever is banned.
    const bool must_end = matcher_ && matcher_->is_complete() && ending_ &&
                          std::ranges::all_of(logits, [](float logit) { return logit == -HUGE_VALF; });
    is_drawn = !must_end;
    token = must_end ? *ending_ : sampler_.sample(logits, text, position);
  }
  if (!request_.logprobs) return *token;
  piece.logprobs.push_back(!request_.logprobs_after_sampling
                               ? find_logprobs(model_logits_, *token, *request_.logprobs)
                           : is_drawn ? sampler_.last_logprobs(*token, *request_.logprobs)
                                      : TokenLogprobs{{*token}, {{*token}}});
  return *token;
}

std::optional<Finish> ReplyWriter::write(Token token, std::optional<Finish> limit, Result& piece) {
  piece.tokens.push_back(token);
  if (ends_text(token)) {
    if (request_.spells_control) pass_on(detokenizer_.push(token), piece);
    return end(Finish::kEnd, piece);
  }
  const std::string_view text = detokenizer_.push(token);
  const std::optional<size_t> line_end = lines_.find_end(text);
  pass_on(text.substr(0, line_end.value_or(text.size())), piece);
  if (line_end) limit = Finish::kMaxTokens;
  if (matcher_) matcher_->accept(token);
  // A vocabulary may have no token with which to end.
  if (matcher_ && matcher_->is_complete() && matcher_->allowed().empty()) limit = Finish::kEnd;
  if (has_stopped_) limit = Finish::kStopString;
  return limit ? std::optional(end(*limit, piece)) : std::nullopt;
}

void ReplyWriter::pass_on(std::string_view text, Result& piece) {
  if (const std::string* stop = stops_.push(text, parser_ ? passed_ : piece.text)) {
    piece.stop_string = *stop;
    has_stopped_ = true;
  }
  if (parser_) parser_->push(passed_, piece);
  passed_.clear();
}

Finish ReplyWriter::end(Finish reason, Result& piece) {
  if (!has_stopped_) pass_on(detokenizer_.finish(), piece);
  if (has_stopped_) reason = Finish::kStopString;
  stops_.flush(parser_ ? passed_ : piece.text);
  if (!parser_) return reason;
  parser_->push(passed_, piece);
  parser_->finish(piece);
  if (reason != Finish::kEnd && reason != Finish::kStopString) return reason;
  return parser_->has_broken_call() ? Finish::kMaxTokens : parser_->has_calls() ? Finish::kToolCalls : reason;
}

}  // namespace suri
