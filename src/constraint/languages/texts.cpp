#include "constraint/languages/texts.h"

#include <algorithm>

#include "base/error.h"
#include "base/utf8.h"
#include "constraint/interner.h"

namespace suri::constraint {
namespace {

// For each state, the fewest steps to one for which `is_goal` holds.
template <class IsGoal>
std::vector<uint32_t> distances(const std::vector<std::vector<int>>& sources, IsGoal is_goal) {
  std::vector<uint32_t> steps(sources.size(), kUnbounded);
  std::vector<int> queue;
  for (int state = 0; state < std::ssize(sources); ++state) {
    if (!is_goal(state)) continue;
    steps[state] = 0;
    queue.push_back(state);
  }
  for (size_t done = 0; done < queue.size(); ++done) {
    for (const int source : sources[queue[done]]) {
      if (steps[source] != kUnbounded) continue;
      steps[source] = steps[queue[done]] + 1;
      queue.push_back(source);
    }
  }
  return steps;
}

}  // namespace

Texts Texts::operator&(const Texts& other) const {
  return {language & other.language, std::max(least, other.least), std::min(most, other.most),
          is_partial || other.is_partial};
}

std::vector<Texts> Texts::operator-(const Texts& other) const {
  if ((*this & other).empty()) return {*this};
  std::vector<Texts> parts = {{language - other.language, least, most, is_partial}};
  if (other.least > least) parts.push_back({language, least, other.least - 1, is_partial});
  if (other.most < most) parts.push_back({language, other.most + 1, most, is_partial});
  std::erase_if(parts, [](const Texts& part) { return part.empty(); });
  return parts;
}

bool Texts::empty() const {
  if (least > most || language.empty()) return true;
  return !has_any_length() && !language.is_same_as(Language::anything()) && !Lengths(*this).can_end(0, 0);
}

bool Texts::contains(std::string_view text) const {
  const size_t length = count_characters(text);
  return length >= least && length <= most && language.contains(text);
}

std::optional<std::vector<std::string>> Texts::list() const {
  const Lengths lengths(*this);
  if (std::min(lengths.longest(0), most) == kUnbounded) return std::nullopt;
  struct Prefix {
    std::string text;
    int state;
    uint32_t count;
  };
  std::vector<std::string> found;
  // Each prefix leads to at least one text of its own.
  for (std::vector<Prefix> work = {{"", 0, 0}}; !work.empty();) {
    const Prefix prefix = std::move(work.back());
    work.pop_back();
    if (language.accepts(prefix.state) && prefix.count >= least) found.push_back(prefix.text);
    for (const Language::Edge& edge : language.edges(prefix.state)) {
      if (!lengths.can_end(edge.target, prefix.count + 1)) continue;
      if (found.size() + work.size() + edge.last - edge.first >= kMaxListedValues) return std::nullopt;
      for (char32_t code = edge.first; code <= edge.last; ++code) {
        append_utf8(work.emplace_back(Prefix{prefix.text, edge.target, prefix.count + 1}).text, code);
      }
    }
  }
  return found;
}

Lengths::Lengths(Texts texts) : texts_(std::move(texts)) {
  const Language& language = texts_.language;
  Sources sources(language.size());
  for (int state = 0; state < language.size(); ++state) {
    for (const Language::Edge& edge : language.edges(state)) {
      std::vector<int>& known = sources[edge.target];
      if (known.empty() || known.back() != state) known.push_back(state);
    }
  }
  shortest_ = distances(sources, [&](int state) { return language.accepts(state); });
  longest_way_out_ = std::ranges::max(shortest_);
  find_longest(sources);
  find_plain_runs();
  for (int state = 0; state < language.size(); ++state) {
    always_accepts_ &= sources[state].empty() || language.accepts(state);
    is_endless_ &= longest_[state] == kUnbounded;
  }
  // The lengths from a state are never further apart than there are states.
  const bool is_tight = texts_.least <= texts_.most && texts_.most - texts_.least < sources.size();
  if (texts_.least > 0 && is_tight && !always_accepts_) tabulate(sources);
}

// States are settled from the last ones backwards. Those that never are can reach a cycle.
void Lengths::find_longest(const Sources& sources) {
  std::vector<int> open_targets(sources.size());
  for (const std::vector<int>& list : sources) {
    for (const int source : list) ++open_targets[source];
  }
  std::vector<int> settled;
  for (int state = 0; state < std::ssize(sources); ++state) {
    if (open_targets[state] == 0) settled.push_back(state);
  }
  longest_.assign(sources.size(), 0);
  for (size_t done = 0; done < settled.size(); ++done) {
    for (const int source : sources[settled[done]]) {
      longest_[source] = std::max(longest_[source], longest_[settled[done]] + 1);
      if (--open_targets[source] == 0) settled.push_back(source);
    }
  }
  for (size_t state = 0; state < sources.size(); ++state) {
    if (open_targets[state] > 0) longest_[state] = kUnbounded;
  }
}

void Lengths::find_plain_runs() {
  const Language& language = texts_.language;
  Sources sources(language.size());
  const auto lacks_plain_character = [&](int state) {
    for (const CharacterRange& range : Characters::plain().ranges()) {
      char32_t next = range.first;
      for (const Language::Edge& edge : language.edges_from(state, next)) {
        if (edge.first > next || next > range.last) break;
        sources[edge.target].push_back(state);
        next = edge.last + 1;
      }
      if (next <= range.last) return true;
    }
    return false;
  };
  std::vector<bool> lacks(language.size());
  for (int state = 0; state < language.size(); ++state) lacks[state] = lacks_plain_character(state);
  plain_run_ = distances(sources, [&](int state) { return lacks[state]; });
}

void Lengths::tabulate(const Sources& sources) {
  Interner<int> rows;
  std::vector<int> row;
  for (int state = 0; state < std::ssize(sources); ++state) {
    if (shortest_[state] == 0) row.push_back(state);
  }
  while (ending_in_.size() <= texts_.most && (repeated_row_ = rows.number(row)) == ending_in_.size()) {
    if (rows.elements() > kMaxLanguageWork)
      throw LimitError("its lengths and its pattern are too hard to fit together");
    std::vector<int> before;
    for (const int state : row) before.insert(before.end(), sources[state].begin(), sources[state].end());
    std::ranges::sort(before);
    before.erase(std::unique(before.begin(), before.end()), before.end());
    ending_in_.push_back(std::exchange(row, std::move(before)));
  }
}

bool Lengths::can_end(int state, uint32_t count) const {
  const uint64_t soonest = uint64_t{count} + shortest_[state];
  if (soonest > texts_.most || shortest_[state] == kUnbounded) return false;
  if (soonest >= texts_.least) return true;
  if (longest_[state] < texts_.least - count) return false;
  if (ending_in_.empty()) return true;
  for (size_t more = texts_.least - count; more <= texts_.most - count; ++more) {
    const size_t period = ending_in_.size() - repeated_row_;
    const size_t row = more < ending_in_.size() ? more : repeated_row_ + (more - repeated_row_) % period;
    if (std::ranges::binary_search(ending_in_[row], state)) return true;
  }
  return false;
}

}  // namespace suri::constraint
