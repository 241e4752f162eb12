#pragma once

#include <string_view>

#include "text/normalizer.h"

namespace suri::normalizers {

// The two libraries that read such a table apply it differently.
enum class MapRule {
  kLongestMatch,  // SentencePiece
  kByGrapheme,    // tokenizer.json
};

// SentencePiece's "precompiled charsmap": a table of replacements, usually NFKC and a few more.
Normalizer::Step character_map(std::string_view table, MapRule rule);

}  // namespace suri::normalizers
