#include "constraint/languages/language.h"

#include <algorithm>

#include "base/error.h"
#include "base/utf8.h"
#include "constraint/compile_budget.h"
#include "constraint/interner.h"
#include "constraint/languages/pattern.h"
#include "constraint/limits.h"

namespace suri::constraint {

Language::Language(const States& untrimmed) {
  const size_t count = untrimmed.accepts.size();
  // For each state, a linked list of the edges that reach it.
  struct Arrival {
    int source;
    int next;
  };
  std::vector<Arrival> arrivals;
  std::vector<int> last_arrival(count, -1);
  std::vector<bool> lives = untrimmed.accepts;
  std::vector<int> work;
  for (size_t state = 0; state < count; ++state) {
    if (lives[state]) work.push_back(static_cast<int>(state));
    for (size_t i = untrimmed.first_edge[state]; i < untrimmed.first_edge[state + 1]; ++i) {
      arrivals.push_back({static_cast<int>(state),
                          std::exchange(last_arrival[untrimmed.edges[i].target], static_cast<int>(i))});
    }
  }
  for (size_t done = 0; done < work.size(); ++done) {
    for (int i = last_arrival[work[done]]; i >= 0; i = arrivals[i].next) {
      if (!lives[arrivals[i].source]) work.push_back(arrivals[i].source);
      lives[arrivals[i].source] = true;
    }
  }
  std::vector<int> numbers(count);
  for (size_t state = 1; state < count; ++state) numbers[state] = numbers[state - 1] + lives[state];
  auto states = std::make_shared<States>();
  for (size_t state = 0; state < count; ++state) {
    if (state > 0 && !lives[state]) continue;
    for (size_t i = untrimmed.first_edge[state]; i < untrimmed.first_edge[state + 1]; ++i) {
      const Edge& edge = untrimmed.edges[i];
      if (lives[edge.target]) states->edges.push_back({edge.first, edge.last, numbers[edge.target]});
    }
    states->first_edge.push_back(states->edges.size());
    states->accepts.push_back(untrimmed.accepts[state]);
  }
  states_ = std::move(states);
}

Language Language::explore(const Key& start, const Expand& expand) {
  Interner<int> keys;
  keys.number(start);
  States states;
  size_t work = 0;
  const AddEdge add = [&](CharacterRange range, const Key& key) {
    const auto target = static_cast<int>(keys.number(key));
    work += key.size() + 1;
    CompileBudget::spend(key.size() + 16);
    if (keys.size() > kMaxLanguageStates || work > kMaxLanguageWork) {
      throw LimitError("its automaton would pass the limit of {} states or {} steps to build",
                       kMaxLanguageStates, kMaxLanguageWork);
    }
    Edge* last = states.edges.size() > states.first_edge.back() ? &states.edges.back() : nullptr;
    if (last != nullptr && last->target == target && last->last + 1 == range.first) {
      last->last = range.last;
    } else {
      states.edges.push_back({range.first, range.last, target});
    }
  };
  Key key;
  for (uint32_t state = 0; state < keys.size(); ++state) {
    CompileBudget::spend(32);
    key.assign(keys[state].begin(), keys[state].end());
    states.accepts.push_back(expand(key, add));
    states.first_edge.push_back(states.edges.size());
  }
  return Language(states);
}

Language Language::of_words(std::vector<std::string> words) {
  std::ranges::sort(words);
  // A state stands for the words [begin, end), which share `depth` bytes.
  const auto expand = [&, next = Key(3)](const Key& key, const AddEdge& add) mutable {
    int begin = key[0];
    const int end = key[1];
    const auto depth = static_cast<size_t>(key[2]);
    while (begin < end && words[begin].size() == depth) ++begin;
    const bool accepts = begin > key[0];
    while (begin < end) {
      const auto character_of = [&](int word) {
        return decode_utf8(std::string_view(words[word]).substr(depth));
      };
      const Utf8Char character = character_of(begin);
      next[0] = begin;
      while (begin < end && character_of(begin).code == character.code) ++begin;
      next[1] = begin;
      next[2] = static_cast<int>(depth + character.size);
      add({character.code, character.code}, next);
    }
    return accepts;
  };
  return explore({0, static_cast<int>(words.size()), 0}, expand);
}

const Language& Language::anything() {
  static const Language language = explore({}, [](const Key& key, const AddEdge& add) {
    const Characters all = Characters::all();
    for (const CharacterRange& range : all.ranges()) add(range, key);
    return true;
  });
  return language;
}

Language Language::without(std::string_view text) {
  return anything() - compile_pattern(escape_pattern(text), Match::kAnywhere);
}

Language Language::combine(const Language& other, bool (*keeps)(bool, bool)) const {
  // A state is one of each, or -1 where that automaton has given up.
  const auto expand = [&, next = Key(2)](const Key& key, const AddEdge& add) mutable {
    std::span<const Edge> sides[2];
    if (key[0] >= 0) sides[0] = edges(key[0]);
    if (key[1] >= 0) sides[1] = other.edges(key[1]);
    for (char32_t first = 0; !sides[0].empty() || !sides[1].empty();) {
      char32_t last = kLastCharacter;
      for (int side = 0; side < 2; ++side) {
        const Edge* edge = sides[side].empty() ? nullptr : sides[side].data();
        next[side] = edge != nullptr && edge->first <= first ? edge->target : -1;
        if (edge != nullptr) last = std::min<char32_t>(last, next[side] >= 0 ? edge->last : edge->first - 1);
      }
      if ((next[0] >= 0 && next[1] >= 0) || keeps(next[0] >= 0, next[1] >= 0)) add({first, last}, next);
      for (std::span<const Edge>& side : sides) side = side.subspan(!side.empty() && side[0].last == last);
      first = last + 1;
    }
    return keeps(key[0] >= 0 && accepts(key[0]), key[1] >= 0 && other.accepts(key[1]));
  };
  return explore({0, 0}, expand);
}

Language Language::operator&(const Language& other) const {
  if (is_same_as(other) || other.is_same_as(anything())) return *this;
  if (is_same_as(anything())) return other;
  return combine(other, [](bool a, bool b) { return a && b; });
}

Language Language::operator|(const Language& other) const {
  if (is_same_as(other) || is_same_as(anything())) return *this;
  if (other.is_same_as(anything())) return other;
  return combine(other, [](bool a, bool b) { return a || b; });
}

Language Language::operator-(const Language& other) const {
  return other.empty() ? *this : combine(other, [](bool a, bool b) { return a && !b; });
}

std::span<const Language::Edge> Language::edges_from(int state, char32_t first) const {
  const std::span<const Edge> all = edges(state);
  return {std::ranges::lower_bound(all, first, {}, &Edge::last), all.end()};
}

bool Language::contains(std::string_view text) const {
  int state = 0;
  while (!text.empty()) {
    const Utf8Char character = decode_utf8(text);
    const std::span<const Edge> rest = edges_from(state, character.code);
    if (rest.empty() || rest[0].first > character.code) return false;
    state = rest[0].target;
    text.remove_prefix(character.size);
  }
  return accepts(state);
}

}  // namespace suri::constraint
