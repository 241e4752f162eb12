#pragma once

#include <functional>
#include <string_view>

#include "engine/context.h"
#include "sampling/sampler.h"
#include "text/tokenizer.h"

namespace suri {

enum class Finish { kEnd, kMaxTokens, kContextFull, kCancelled };

struct GenerateOptions {
  SamplingOptions sampling;
  int max_tokens = -1;      // -1 for no limit
  bool starts_text = true;  // the reply is a text of its own, and does not continue the prompt's last word
};

// Generates replies one after the other. What a prompt shares with the text before it is not read again.
class Generator {
 public:
  Generator(Context& context, const Tokenizer& tokenizer);

  // `emit` is called after every step with the new text, which may be empty, and returns false to cancel.
  Finish generate(std::span<const Token> prompt, const GenerateOptions& options,
                  const std::function<bool(std::string_view)>& emit);

 private:
  Context& context_;
  const Tokenizer& tokenizer_;
  Sequence sequence_;
  std::vector<float> logits_;
};

}  // namespace suri
