#include "cache/prefix_index.h"

#include <algorithm>

namespace suri {

int common_prefix(std::span<const Token> a, std::span<const Token> b) {
  return static_cast<int>(std::ranges::mismatch(a, b).in1 - a.begin());
}

bool PrefixQuery::fits(const Sequence& sequence) const {
  return sequence.adapters() == adapters && std::ranges::equal(sequence.source(), source);
}

void PrefixMatch::offer(const Sequence& candidate, const PrefixQuery& query) {
  if (!query.fits(candidate)) return;
  const int same = common_prefix(candidate.tokens().first(candidate.plain_size()), query.tokens);
  shared = std::max(shared, same);
  const int point = candidate.resume_point(same);
  // An encoder's output is worth having even with none of the decoder's tokens.
  if (point == 0 && query.source.empty()) return;
  if (sequence == nullptr || std::pair(point, same) > std::pair(resume, common)) {
    sequence = &candidate;
    resume = point;
    common = same;
  }
}

void PrefixIndex::insert(Sequence sequence) {
  sequence.rewind(sequence.plain_size());
  if (sequence.size() == 0) return;
  sequence.park();
  // A text that another one carries on, and can resume at the same points, adds nothing.
  const auto covers = [](const Sequence& longer, const Sequence& text) {
    const auto resumes_there = [&](const auto& snapshot) {
      return longer.resume_point(snapshot->length()) == snapshot->length();
    };
    return PrefixQuery{text.source(), {}, text.adapters()}.fits(longer) &&
           common_prefix(longer.tokens(), text.tokens()) == text.size() &&
           std::ranges::all_of(text.snapshots(), resumes_there);
  };
  for (const Sequence& text : texts_) {
    if (covers(text, sequence)) return touch(&text);
  }
  texts_.remove_if(
      [&](const Sequence& text) { return covers(sequence, text) || text.resume_point(text.size()) == 0; });
  texts_.push_front(std::move(sequence));
  size_t tokens = 0;
  for (const Sequence& text : texts_) tokens += text.size();
  for (; texts_.size() > kMaxCachedTexts || (tokens > kMaxCachedTokens && texts_.size() > 1);
       texts_.pop_back())
    tokens -= texts_.back().size();
}

int PrefixIndex::erase(const PrefixQuery& query) {
  int most = 0;
  texts_.remove_if([&](const Sequence& text) {
    const bool is_meant = std::ranges::equal(text.source(), query.source) &&
                          common_prefix(text.tokens(), query.tokens) ==
                              std::min<ptrdiff_t>(text.size(), std::ssize(query.tokens));
    if (is_meant) most = std::max(most, text.size() + static_cast<int>(text.source().size()));
    return is_meant;
  });
  return most;
}

PrefixMatch PrefixIndex::find(const PrefixQuery& query) const {
  PrefixMatch match;
  for (const Sequence& text : texts_) match.offer(text, query);
  return match;
}

void PrefixIndex::touch(const Sequence* sequence) {
  const auto found = std::ranges::find_if(texts_, [&](const Sequence& text) { return &text == sequence; });
  if (found != texts_.end()) texts_.splice(texts_.begin(), texts_, found);
}

// A page at a time from the end, since a text's start is the likelier to be needed again.
bool PrefixIndex::trim_oldest() {
  if (texts_.empty()) return false;
  Sequence& oldest = texts_.back();
  if (oldest.shorten((oldest.size() - 1) / kPageRows * kPageRows) == 0) texts_.pop_back();
  return true;
}

}  // namespace suri
