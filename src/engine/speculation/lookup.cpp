#include "engine/speculation/lookup.h"

#include <algorithm>

namespace suri {
namespace {

constexpr std::array kMatchSteps = {2, 3, 4, 6, 8, 12, 20};
constexpr int kLongestMatch = 32;  // a longer one is no surer

}  // namespace

Odds& Lookup::odds_after(int matched) {
  return odds_[std::ranges::upper_bound(kMatchSteps, matched) - kMatchSteps.begin()];
}

// A plain search costs far less than attention over the same tokens, and needs no index to keep up.
void Lookup::guess(std::span<const Token> text, int most, Guesses& guesses) {
  const auto size = static_cast<int>(text.size());
  int matched = 0;
  int source = 0;  // what follows the match
  for (int end = size - 1; end > matched && matched < kLongestMatch; --end) {
    if (text[end - 1] != text[size - 1]) continue;
    int length = 1;
    while (length < std::min(end, kLongestMatch) && text[end - 1 - length] == text[size - 1 - length])
      ++length;
    if (length <= matched) continue;
    matched = length;
    source = end;
  }
  for (int ahead = 0; matched > 0 && ahead < most; ++ahead) {
    const Token token = text[source + ahead % (size - source)];
    if (token < 0) return;  // a picture
    guesses.push_back({token, &odds_after(matched + ahead)});
  }
}

}  // namespace suri
