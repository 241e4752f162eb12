#pragma once

namespace suri {

inline constexpr int kMaxChoices = 128;        // completions of one prompt
inline constexpr int kMaxResults = 4096;       // completions, embeddings or scores of one request
inline constexpr int kMaxListedTokens = 1024;  // likeliest ones, beside each token

}  // namespace suri
