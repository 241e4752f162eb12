#pragma once

#include <cstddef>
#include <cstdint>

namespace suri {

inline constexpr int kMaxChoices = 128;        // completions of one prompt
inline constexpr int kMaxResults = 4096;       // completions, embeddings or scores of one request
inline constexpr int kMaxListedTokens = 1024;  // likeliest ones, beside each token
inline constexpr int kMaxPreservedTexts = 1024;
inline constexpr size_t kMaxTokenTextBytes = size_t{1} << 16;    // of a text that stands for its tokens
inline constexpr int kMaxPictures = 1024;                        // of one request
inline constexpr int64_t kMaxRequestPixels = int64_t{1} << 31;   // of all of them
inline constexpr size_t kMaxEarlierTileBytes = size_t{1} << 30;  // of a request's prompts but its last

}  // namespace suri
