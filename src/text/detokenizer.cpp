#include "text/detokenizer.h"

#include <algorithm>

#include "base/utf8.h"
#include "text/pipeline.h"

namespace suri {

Detokenizer::Detokenizer(const Tokenizer& tokenizer, DecodeOptions options)
    : tokenizer_(&tokenizer), options_(std::move(options)) {}

bool Detokenizer::drops_space() const {
  return options_.starts_text && tokenizer_->parts_->style.leading_space;
}

std::string_view Detokenizer::push(Token token) {
  std::string_view piece = tokenizer_->piece(token);
  if (tokenizer_->is_control(token)) {
    if (!options_.show_control && std::ranges::find(options_.spelled, token) == options_.spelled.end())
      return {};
  } else if (options_.starts_text && !piece.empty()) {
    if (drops_space() && piece[0] == ' ') piece.remove_prefix(1);
    options_.starts_text = false;
  }
  pending_ += piece;
  ready_.clear();
  std::string_view rest = pending_;
  while (!rest.empty()) {
    const Utf8Char next = decode_utf8(rest);
    if (next.truncated) break;
    append_utf8(ready_, next.code);
    rest.remove_prefix(next.size);
  }
  pending_.erase(0, pending_.size() - rest.size());
  return ready_;
}

std::string_view Detokenizer::finish() {
  ready_.clear();
  if (!pending_.empty()) append_utf8(ready_, kReplacementCharacter);
  pending_.clear();
  return ready_;
}

std::string detokenize(const Tokenizer& tokenizer, std::span<const Token> tokens, DecodeOptions options) {
  Detokenizer detokenizer(tokenizer, std::move(options));
  std::string text;
  for (const Token token : tokens) text += detokenizer.push(token);
  return text += detokenizer.finish();
}

}  // namespace suri
