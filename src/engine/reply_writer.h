#pragma once

#include "base/lazy.h"
#include "chat/replies/reply_parser.h"
#include "constraint/token_index.h"
#include "engine/request.h"
#include "engine/stop_matcher.h"
#include "sampling/sampler.h"
#include "text/detokenizer.h"

namespace suri {

class Matcher;

// A tokenizer, with the index that constraints need, which is built when the first of them comes.
class IndexedTokenizer {
 public:
  explicit IndexedTokenizer(const Tokenizer& plain) : tokenizer(plain) {}

  const Tokenizer& tokenizer;
  const TokenIndex& index() const;

 private:
  Lazy<TokenIndex> index_;
};

// One completion, from logits to tokens and from tokens to its result.
class ReplyWriter {
 public:
  // The request and the vocabulary must outlive it. Throws for bad stop strings or a prefill that breaks the
  // grammar.
  ReplyWriter(const Request& request, const IndexedTokenizer& vocabulary, int completion);
  ~ReplyWriter();

  // Spoils the logits. `negative_logits` are empty without guidance.
  Token choose(std::span<float> logits, std::span<const float> negative_logits, std::span<const Token> text,
               int position, Result& piece);

  // Returns the reason if the reply ends here, as it must with a `limit`.
  std::optional<Finish> write(Token token, std::optional<Finish> limit, Result& piece);

  // What it would choose `ahead` tokens after `position` if these were the logits there. It draws with the
  // same random number, so a drafter that is near the model tends to draw the same. Neither changes the
  // reply.
  Token guess(std::span<float> logits, std::span<const Token> text, int position, int ahead);
  void find_forced_tokens(std::vector<Token>& tokens);

 private:
  void ban_tokens(std::span<float> logits) const;
  bool ends_text(Token token) const;
  std::optional<Token> token_to_close_reasoning(Timings& counts);
  void pass_on(std::string_view text, Result& piece);
  Finish end(Finish reason, Result& piece);

  const Request& request_;
  const Tokenizer& tokenizer_;
  Sampler sampler_;
  Sampler guesser_;
  Detokenizer detokenizer_;
  StopMatcher stops_;
  LineWatcher lines_;
  std::unique_ptr<Matcher> matcher_;
  std::optional<ReplyParser> parser_;
  std::vector<Token> banned_;
  std::optional<Token> ending_;
  std::vector<float> model_logits_;
  std::string passed_;
  bool has_stopped_ = false;
  std::span<const Token> forced_;
};

}  // namespace suri
