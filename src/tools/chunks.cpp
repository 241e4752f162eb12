#include "tools/chunks.h"

#include "base/range.h"

namespace suri {

Chunks cut_into_chunks(const Tokenizer& tokenizer, std::string_view text, const std::string& name,
                       const ChunkOptions& options) {
  check_range("the tokens in a chunk", options.tokens, 4);
  check_range("the chunks to skip", options.skip, 0);
  if (options.most == 0 || options.most < -1)
    throw ArgumentError("the count of chunks must be 1 or more, or -1 for all");
  if (text.ends_with('\n')) text.remove_suffix(1);  // which editors add
  const std::vector<Token> tokens = tokenizer.encode(text, {.parse_special = options.parse_special});
  Chunks chunks;
  const int64_t start = int64_t{options.skip} * options.tokens;
  for (int64_t first = start;
       first + options.tokens <= std::ssize(tokens) && std::ssize(chunks) != options.most;
       first += options.tokens) {
    std::vector<Token>& chunk =
        chunks.emplace_back(tokens.begin() + first, tokens.begin() + first + options.tokens);
    if (const std::optional<Token> bos = tokenizer.bos(); bos && tokenizer.adds_bos()) chunk.front() = *bos;
  }
  if (chunks.empty()) {
    throw ArgumentError("{}: the text has {} tokens, but one chunk needs {}; give more text or a smaller -c",
                        name, tokens.size(), start + options.tokens);
  }
  return chunks;
}

void check_chunks_fit(const Context& context, const Chunks& chunks) {
  if (chunks.empty() || std::ssize(chunks.front()) <= context.max_length()) return;
  throw ArgumentError("{}: reads at most {} tokens, but a chunk has {}; give a smaller -c",
                      context.model().path, context.max_length(), chunks.front().size());
}

}  // namespace suri
