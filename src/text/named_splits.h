#pragma once

#include <array>
#include <span>
#include <string_view>

namespace suri {

inline constexpr std::string_view kGpt2Pattern =
    R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";

// What a GGUF file means by a name in `tokenizer.ggml.pre`.
struct NamedSplit {
  std::string_view names;                    // with spaces between
  std::array<std::string_view, 6> patterns;  // applied in turn; each match and each gap is a word
  bool ignore_merges = false;
  bool adds_bos = false;  // where the file does not say
  bool adds_separator = false;
  bool byte_level = true;  // or else spelled as SentencePiece does
};

std::span<const NamedSplit> named_splits();

// Null if the name is not known.
const NamedSplit* find_named_split(std::string_view name);

}  // namespace suri
