#include "engine/speculation/options.h"

#include "base/range.h"
#include "text/tokenizer.h"

namespace suri {

void check_draft_limits(const DraftLimits& limits) {
  check_range("the most tokens of a draft", limits.most, 0);
  check_range("the fewest tokens of a draft", limits.least, 0);
  check_range("the least probability of a draft", limits.least_probability, 0, 1);
}

// The sizes of one family may differ in a few added tokens, which only makes some drafts wrong.
std::shared_ptr<const Model> build_draft_model(const Checkpoint& checkpoint, const Tokenizer& tokenizer) {
  auto model = std::make_shared<const Model>(build_model(checkpoint));
  if (!model->generates() || model->decoder_start)
    throw UnsupportedError("{}: a draft model must be a decoder that generates text", checkpoint.path);
  const Tokenizer own(checkpoint);
  std::vector<Token> different;
  const int common = std::min(own.size(), tokenizer.size());
  for (Token token = 0; token < common; ++token) {
    if (own.piece(token) != tokenizer.piece(token)) different.push_back(token);
  }
  if (std::ssize(different) > common / 100) {
    throw ArgumentError(
        "{}: the draft model has another vocabulary: {} tokens differ, such as {}, which is {} and not {}",
        checkpoint.path, different.size(), different[0], quote(own.piece(different[0])),
        quote(tokenizer.piece(different[0])));
  }
  return model;
}

}  // namespace suri
