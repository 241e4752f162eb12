#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "text/pipeline.h"

// Texts on which tokenizers tend to differ.
namespace suri {

inline constexpr std::string_view kOrdinaryText = "ordinary text";
inline constexpr std::string_view kSpacesAroundAdded = "spaces around an added token";

struct TokenizerProbe {
  std::string_view kind;  // as a message names it
  std::string text;
};

// Some are made of the tokenizer's own tokens, from those below `size`.
std::vector<TokenizerProbe> tokenizer_probes(const Tokenizer& tokenizer, const Vocabulary& vocabulary,
                                             Token size);

struct SplitMatch {
  std::string_view name;  // for `tokenizer.ggml.pre`
  bool is_exact = false;
};

// The byte-level split that cuts words most like the pipeline. It goes by behaviour, since one rule has many
// spellings.
SplitMatch nearest_named_split(const Pipeline& pipeline, bool ignores_merges);

}  // namespace suri
