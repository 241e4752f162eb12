#include "engine/infill_prompt.h"

#include <algorithm>

#include "base/error.h"
#include "text/prompt_size.h"

namespace suri {
namespace {

void append_tokens(std::vector<Token>& tokens, std::span<const Token> more) {
  tokens.insert(tokens.end(), more.begin(), more.end());
}

}  // namespace

InfillPrompt::InfillPrompt(const Checkpoint& checkpoint, const Tokenizer& tokenizer, bool suffix_first)
    : tokenizer_(tokenizer), suffix_first_(suffix_first) {
  using Names = std::initializer_list<std::string_view>;
  const auto find = [&](Names keys, Names spellings) -> std::optional<Token> {
    for (const std::string_view key : keys) {
      const auto id = checkpoint.metadata.find<int64_t>(fmt::format("tokenizer.ggml.{}_token_id", key));
      if (id && *id >= 0 && *id < tokenizer.size()) return static_cast<Token>(*id);
    }
    for (const std::string_view spelling : spellings) {
      if (const std::optional<Token> token = tokenizer.find(spelling)) return token;
    }
    return std::nullopt;
  };
  prefix_ = find({"fim_pre", "prefix"}, {"<|fim_prefix|>", "<fim_prefix>", "<fim-prefix>", "<｜fim▁begin｜>",
                                         "<PRE>", "▁<PRE>", "<|code_prefix|>"});
  suffix_ = find({"fim_suf", "suffix"}, {"<|fim_suffix|>", "<fim_suffix>", "<fim-suffix>", "<｜fim▁hole｜>",
                                         "<SUF>", "▁<SUF>", "<|code_suffix|>"});
  middle_ = find({"fim_mid", "middle"}, {"<|fim_middle|>", "<fim_middle>", "<fim-middle>", "<｜fim▁end｜>",
                                         "<MID>", "▁<MID>", "<|code_middle|>"});
  padding_ = find({"fim_pad"}, {"<|fim_pad|>", "<fim_pad>", "<fim-pad>"});
  repository_ = find({"fim_rep"}, {"<|repo_name|>", "<|fim_repo|>", "<repo_name>", "<reponame>"});
  file_ = find({"fim_sep"}, {"<|file_sep|>", "<file_sep>", "<|file_separator|>"});
}

InfillPrompt::Tokens InfillPrompt::encode(std::string_view text) const {
  return tokenizer_.encode(text, {.add_special = false, .parse_special = false});
}

// The last ones are kept, since editors list the nearest last.
InfillPrompt::Tokens InfillPrompt::encode_excerpts(const std::vector<Infill::Excerpt>& excerpts,
                                                   size_t room) const {
  const auto heading = [&](Token marker, const std::string& name) {
    Tokens tokens = {marker};
    append_tokens(tokens, encode(name + "\n"));
    return tokens;
  };
  Tokens tokens = repository_ ? heading(*repository_, "myproject") : Tokens{};
  std::vector<Tokens> parts = {file_ ? heading(*file_, "filename") : Tokens{}};
  size_t size = tokens.size() + parts[0].size();
  if (size > room) return {};
  for (auto excerpt = excerpts.rbegin(); excerpt != excerpts.rend(); ++excerpt) {
    if (excerpt->file.size() + excerpt->text.size() > most_prompt_bytes(static_cast<int>(room))) break;
    Tokens part = file_ ? heading(*file_, excerpt->file) : encode("\n\n--- snippet ---\n\n");
    append_tokens(part, encode(excerpt->text));
    if ((size += part.size()) > room) break;
    parts.push_back(std::move(part));
  }
  for (auto part = parts.rbegin(); part != parts.rend(); ++part) append_tokens(tokens, *part);
  return tokens;
}

void InfillPrompt::fill(Request& request, const Infill& infill, int most_tokens) const {
  if (!prefix_ || !suffix_ || !middle_)
    throw UnsupportedError(
        "the model cannot fill a gap: it has no tokens for a prefix, a suffix and a middle");
  constexpr int kMarkers = 4;  // with a BOS
  const size_t room = std::max(most_tokens - kMarkers, 0);
  const size_t most_bytes = most_prompt_bytes(most_tokens);  // far more than is kept
  const std::string_view prefix = infill.prefix;
  Tokens before = encode(prefix.substr(prefix.size() - std::min(prefix.size(), most_bytes)));
  Tokens after = encode(std::string_view(infill.suffix).substr(0, most_bytes));
  after.resize(std::min(after.size(), std::max(room / 4, room - std::min(room, before.size()))));
  before.erase(before.begin(),
               before.end() - static_cast<ptrdiff_t>(std::min(before.size(), room - after.size())));

  request.prompt.clear();
  if (tokenizer_.adds_bos()) request.prompt.push_back(*tokenizer_.bos());
  append_tokens(request.prompt, encode_excerpts(infill.excerpts, room - before.size() - after.size()));
  before.insert(before.begin(), *prefix_);
  after.insert(after.begin(), *suffix_);
  append_tokens(request.prompt, suffix_first_ ? after : before);
  append_tokens(request.prompt, suffix_first_ ? before : after);
  request.prompt.push_back(*middle_);
  for (const std::optional<Token> token : {padding_, repository_, file_}) {
    if (token) request.stop_tokens.push_back(*token);
  }
}

}  // namespace suri
