#pragma once

#include "engine/request.h"
#include "text/tokenizer.h"

namespace suri {

// A gap in a file, and pieces of other files that may help to fill it. All of it is users' text.
struct Infill {
  struct Excerpt {
    std::string file;
    std::string text;
  };

  std::string prefix;
  std::string suffix;
  std::vector<Excerpt> excerpts;
};

// How a model for code wants to be shown a gap.
class InfillPrompt {
 public:
  InfillPrompt(const Checkpoint& checkpoint, const Tokenizer& tokenizer, bool suffix_first = false);

  // Sets the prompt and the tokens that end the reply. What does not fit in `most_tokens` is left out, the
  // farthest from the gap first. Throws UnsupportedError if the model has no tokens for a gap.
  void fill(Request& request, const Infill& infill, int most_tokens) const;

  std::optional<Token> prefix() const { return prefix_; }
  std::optional<Token> middle() const { return middle_; }
  std::optional<Token> suffix() const { return suffix_; }

 private:
  using Tokens = std::vector<Token>;

  Tokens encode(std::string_view text) const;
  Tokens encode_excerpts(const std::vector<Infill::Excerpt>& excerpts, size_t room) const;

  const Tokenizer& tokenizer_;
  bool suffix_first_;
  std::optional<Token> prefix_, suffix_, middle_, padding_, repository_, file_;
};

}  // namespace suri
