#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "engine/context.h"
#include "text/tokenizer.h"

namespace suri {

// Told of work that is done, out of the total. It may throw to stop the work.
using ChunkProgress = std::function<void(uint64_t done, uint64_t total)>;

using Chunks = std::vector<std::vector<Token>>;

struct ChunkOptions {
  int tokens = 512;  // in each
  int skip = 0;      // chunks at the start
  int most = -1;     // after those; or -1 for all
  bool parse_special = false;
};

// A text cut into equal runs of tokens, without the remainder. If the model starts a text with BOS, that
// takes the place of each run's first token. Throws ArgumentError, with `name`, if there is not even one.
Chunks cut_into_chunks(const Tokenizer& tokenizer, std::string_view text, const std::string& name,
                       const ChunkOptions& options);

// Throws ArgumentError if the model cannot read so many tokens at once.
void check_chunks_fit(const Context& context, const Chunks& chunks);

}  // namespace suri
