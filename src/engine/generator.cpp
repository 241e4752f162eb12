#include "engine/generator.h"

#include <algorithm>

#include "base/error.h"
#include "text/detokenizer.h"

namespace suri {

Generator::Generator(Context& context, const Tokenizer& tokenizer)
    : context_(context), tokenizer_(tokenizer), sequence_(context), logits_(context.model().vocabulary) {}

Finish Generator::generate(std::span<const Token> prompt, const GenerateOptions& options,
                           const std::function<bool(std::string_view)>& emit) {
  if (prompt.empty()) throw ArgumentError("the prompt is empty");
  if (std::ssize(prompt) > context_.max_length()) {
    throw LimitError("the prompt has {} tokens, more than the context of {}", prompt.size(),
                     context_.max_length());
  }
  Sampler sampler(options.sampling);
  // The last token is read again in any case, for its logits.
  const auto shared =
      std::ranges::mismatch(sequence_.tokens(), prompt.first(prompt.size() - 1)).in2 - prompt.begin();
  sequence_.truncate(static_cast<int>(shared));
  for (auto rest = prompt.subspan(shared); !rest.empty();) {
    const size_t count = std::min<size_t>(rest.size(), context_.step_tokens());
    context_.decode(sequence_, rest.first(count), count == rest.size() ? Outputs::kLast : Outputs::kNone,
                    logits_);
    rest = rest.subspan(count);
    if (!emit({})) return Finish::kCancelled;
  }

  Detokenizer text(tokenizer_, {.starts_text = options.starts_text});
  const auto finish = [&](Finish reason) {
    emit(text.finish());
    return reason;
  };
  for (int count = 0; count != options.max_tokens;) {
    const Token token = sampler.sample(logits_, sequence_.size());
    if (tokenizer_.ends_generation(token)) return finish(Finish::kEnd);
    if (!emit(text.push(token))) return Finish::kCancelled;
    if (++count == options.max_tokens) break;
    if (sequence_.size() == context_.max_length()) return finish(Finish::kContextFull);
    context_.decode(sequence_, {&token, 1}, Outputs::kLast, logits_);
  }
  return finish(Finish::kMaxTokens);
}

}  // namespace suri
