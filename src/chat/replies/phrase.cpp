#include "chat/replies/phrase.h"

#include <algorithm>

#include "chat/replies/tool_formats.h"
#include "constraint/grammar.h"

namespace suri {
namespace {

// More than a constraint allows. Without a bound, a run of blanks would be read again for each token.
constexpr size_t kMaxGap = 4 * kMaxIndent;

}  // namespace

PhraseMatch Unread::match(std::string_view phrase, std::span<const Tool> tools) const {
  const PhraseMatch open{is_all ? Fit::kNo : Fit::kMaybe};
  size_t at = 0;
  for (; !phrase.empty() && phrase[0] != kToolName; phrase.remove_prefix(1)) {
    if (phrase[0] == kGap) {
      const std::string_view gap = text.substr(at, kMaxGap);
      at += std::min(gap.find_first_not_of(kBlanks), gap.size());
      if (at == text.size() && !is_all) return open;
    } else if (phrase[0] == kCallId) {
      if ((at += kCallIdLength) > text.size()) return open;
    } else if (at == text.size()) {
      return open;
    } else if (text[at++] != phrase[0]) {
      return {};
    }
  }
  if (phrase.empty()) return {Fit::kYes, at};
  PhraseMatch best;
  for (const Tool& tool : tools) {
    const std::string_view rest = text.substr(at);
    if (rest.size() < tool.name.size() && tool.name.starts_with(rest)) best.prefer(open);
    if (!rest.starts_with(tool.name)) continue;
    const PhraseMatch after = Unread{rest.substr(tool.name.size()), is_all}.match(phrase.substr(1));
    if (after.fit != Fit::kNo) best.prefer({after.fit, at + tool.name.size() + after.length, &tool});
  }
  return best;
}

Fit Unread::skip(std::string_view phrase) {
  const PhraseMatch found = match(phrase);
  if (found.fit == Fit::kYes) take(found.length);
  return found.fit;
}

std::string_view Unread::take(size_t length) {
  const std::string_view taken = text.substr(0, length);
  text.remove_prefix(taken.size());
  return taken;
}

size_t Unread::before(std::string_view marker) const {
  for (size_t at = text.find(marker[0]); at != text.npos; at = text.find(marker[0], at + 1)) {
    if (text.substr(at).starts_with(marker) || (!is_all && marker.starts_with(text.substr(at)))) return at;
  }
  return text.size();
}

}  // namespace suri
