#pragma once

#include <string>
#include <vector>

#include "formats/metadata.h"
#include "text/pipeline.h"

namespace suri {

// The keys of a vocabulary of `size` tokens, which are the same for every way to split text into them.
void export_vocabulary(const std::string& folder, const Pipeline& pipeline, Token size, Metadata& keys);

// One way in which GGUF's keys may state a tokenizer's model.
struct TokenizerForm {
  Metadata keys;  // less their "tokenizer.ggml."
  std::vector<std::string> departures;
};

// The likeliest first. Only a trial can tell which is right.
std::vector<TokenizerForm> tokenizer_forms(const std::string& folder, const Pipeline& pipeline, Token size);

}  // namespace suri
