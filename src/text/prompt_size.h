#pragma once

#include <climits>
#include <cstdint>

#include "base/error.h"

// Refuses a text that is too long for the context; one that is far too long, before work goes into its
// tokens.
namespace suri {

inline constexpr int kAnyContext = INT_MAX;

class PromptTooLargeError : public LimitError {
 public:
  PromptTooLargeError(std::string_view subject, uint64_t size, uint64_t limit, int tokens)
      : LimitError("{}: {} bytes of text are more than the limit of {} for a context of {} tokens", subject,
                   size, limit, tokens),
        name(subject),
        bytes(size),
        most_bytes(limit) {}

  std::string name;
  uint64_t bytes;
  uint64_t most_bytes;
};

class TooManyTokensError : public LimitError {
 public:
  TooManyTokensError(std::string_view subject, int count, int most)
      : LimitError("{} has {} tokens, more than the context of {}", subject, count, most),
        name(subject),
        tokens(count),
        context(most) {}

  std::string name;
  int tokens;
  int context;
};

// Text has about four bytes to a token. Within the margin, a refusal gives the exact count of tokens.
inline uint64_t most_prompt_bytes(int context) {
  constexpr uint64_t kMarginBytes = 1 << 20;
  constexpr uint64_t kBytesPerToken = 16;
  return kMarginBytes + kBytesPerToken * static_cast<uint64_t>(context);
}

inline void check_prompt_bytes(uint64_t bytes, int context, std::string_view name) {
  const uint64_t most = most_prompt_bytes(context);
  if (bytes > most) throw PromptTooLargeError(name, bytes, most, context);
}

inline void check_prompt_tokens(size_t tokens, int context, std::string_view name) {
  if (tokens > static_cast<size_t>(context))
    throw TooManyTokensError(name, static_cast<int>(tokens), context);
}

}  // namespace suri
