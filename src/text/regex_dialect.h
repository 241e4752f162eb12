#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace suri {

inline constexpr size_t kMaxPatternBytes = size_t{1} << 16;
inline constexpr int kMaxPatternDepth = 64;
inline constexpr int kMaxCaselessRanges = 16;  // not counting those that end in a letter of one or two bytes

// The PCRE2 pattern that matches what `pattern` matches in Oniguruma. Throws UnsupportedError, naming the
// construct, where there is no translation.
std::string translate_oniguruma(std::string_view pattern);

}  // namespace suri
