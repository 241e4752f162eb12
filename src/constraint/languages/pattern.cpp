#include "constraint/languages/pattern.h"

#include <algorithm>

#include "base/error.h"
#include "constraint/compile_budget.h"
#include "constraint/languages/pattern_syntax.h"

namespace suri::constraint {
namespace {

// A pattern as a nondeterministic automaton, which is built backwards from its end.
class PatternAutomaton {
 public:
  PatternAutomaton(std::span<const PatternNode> sequence, bool free_start, bool free_end)
      : free_end_(free_end) {
    nodes_.emplace_back();
    if (free_end) nodes_[kAccept] = {.characters = &all_, .next = {kAccept}};
    start_ = add_sequence(sequence, kAccept);
    if (free_start) {
      start_ = add({.next = {start_}});
      const int skipping = add({.characters = &all_, .next = {start_}});
      nodes_[start_].next.push_back(skipping);
    }
  }

  // A state is the nodes that read or that wait for the end, after kAtStart in the first state.
  Language determinise() {
    Language::Key first = closure({start_}, true, false);
    first.insert(first.begin(), kAtStart);
    return Language::explore(first, [&](Language::Key key, const Language::AddEdge& add_edge) {
      const bool at_start = !key.empty() && key[0] == kAtStart;
      key.erase(key.begin(), key.begin() + at_start);
      add_edges(key, add_edge);
      const Language::Key at_end = closure(key, at_start, true);
      return !at_end.empty() && at_end[0] == kAccept;
    });
  }

 private:
  using Kind = PatternNode::Kind;
  static constexpr int kAccept = 0;
  static constexpr int kAtStart = -1;

  struct Node {
    const Characters* characters = nullptr;  // null if it reads nothing
    std::vector<int> next;
    Kind kind = Kind::kSequence;  // matters for the anchors
    size_t visit = 0;
  };

  int add(Node node) {
    if (nodes_.size() >= kMaxNetworkNodes) {
      throw LimitError("with its repetitions written out, it has more than {} parts", kMaxNetworkNodes);
    }
    CompileBudget::spend(24);
    nodes_.push_back(std::move(node));
    return static_cast<int>(nodes_.size()) - 1;
  }

  int add_sequence(std::span<const PatternNode> parts, int next) {
    for (auto part = parts.rbegin(); part != parts.rend(); ++part) next = add_pattern(*part, next);
    return next;
  }

  int add_pattern(const PatternNode& pattern, int next) {
    CompileBudget::spend(2);  // an empty part adds no node
    switch (pattern.kind) {
      case Kind::kCharacters:
        return add({.characters = &pattern.characters, .next = {next}});
      case Kind::kSequence:
        return add_sequence(pattern.parts, next);
      case Kind::kChoice: {
        Node fork;
        for (const PatternNode& part : pattern.parts) fork.next.push_back(add_pattern(part, next));
        return add(std::move(fork));
      }
      case Kind::kRepeat:
        return add_repeat(pattern, next);
      case Kind::kStart:
      case Kind::kEnd:
        return add({.next = {next}, .kind = pattern.kind});
      default:
        throw UnsupportedError("a lookahead can be enforced only at the very start of the text");
    }
  }

  int add_repeat(const PatternNode& repeat, int next) {
    int first = next;
    if (repeat.most == kUnbounded) {
      first = add({.next = {next}});
      const int body = add_pattern(repeat.parts[0], first);
      nodes_[first].next.push_back(body);
    } else {
      for (uint32_t i = repeat.least; i < repeat.most; ++i)
        first = add({.next = {add_pattern(repeat.parts[0], first), next}});
    }
    for (uint32_t i = 0; i < repeat.least; ++i) first = add_pattern(repeat.parts[0], first);
    return first;
  }

  Language::Key closure(std::vector<int> work, bool at_start, bool at_end) {
    Language::Key kept;
    for (++visits_; !work.empty();) {
      const int id = work.back();
      work.pop_back();
      Node& node = nodes_[id];
      if (std::exchange(node.visit, visits_) == visits_ || (node.kind == Kind::kStart && !at_start)) continue;
      CompileBudget::spend(2);
      if (id == kAccept && free_end_) return {kAccept};  // nothing else matters any more
      if (id == kAccept || node.characters != nullptr || (node.kind == Kind::kEnd && !at_end)) {
        kept.push_back(id);
      } else {
        CompileBudget::spend(node.next.size() / 2);
        work.insert(work.end(), node.next.begin(), node.next.end());
      }
    }
    std::ranges::sort(kept);
    return kept;
  }

  void add_edges(const Language::Key& key, const Language::AddEdge& add_edge) {
    std::vector<const Characters*> sets;
    for (const int id : key) {
      if (nodes_[id].characters != nullptr) sets.push_back(nodes_[id].characters);
    }
    std::ranges::sort(sets);
    sets.erase(std::unique(sets.begin(), sets.end()), sets.end());
    std::vector<char32_t> cuts;
    for (const Characters* set : sets) {
      CompileBudget::spend(8 * set->ranges().size());
      for (const auto [first, last] : set->ranges()) cuts.insert(cuts.end(), {first, last + 1});
    }
    std::ranges::sort(cuts);
    cuts.erase(std::unique(cuts.begin(), cuts.end()), cuts.end());
    std::vector<int> last_reached;
    Language::Key target;
    for (size_t i = 0; i + 1 < cuts.size(); ++i) {
      CompileBudget::spend(key.size() + 8);
      std::vector<int> reached;
      for (const int id : key) {
        const Node& node = nodes_[id];
        if (node.characters != nullptr && node.characters->contains(cuts[i])) reached.push_back(node.next[0]);
      }
      if (reached.empty()) continue;
      if (reached != last_reached) target = closure(last_reached = reached, false, false);
      add_edge({cuts[i], cuts[i + 1] - 1}, target);
    }
  }

  const Characters all_ = Characters::all();
  bool free_end_;
  std::vector<Node> nodes_;
  int start_ = 0;
  size_t visits_ = 0;
};

bool is_lookahead(const PatternNode& node) {
  return node.kind == PatternNode::Kind::kAhead || node.kind == PatternNode::Kind::kNotAhead;
}

// A lookahead at the start of the text is a second pattern that the whole text must match, or must not.
Language compile_alternative(std::span<const PatternNode> parts, bool is_free) {
  bool free_start = is_free;
  Language conditions = Language::anything();
  for (; !parts.empty(); parts = parts.subspan(1)) {
    if (parts[0].kind == PatternNode::Kind::kStart) {
      free_start = false;
    } else if (is_lookahead(parts[0]) && !free_start) {
      const Language ahead = PatternAutomaton(parts[0].parts, false, true).determinise();
      conditions = parts[0].kind == PatternNode::Kind::kAhead ? conditions & ahead : conditions - ahead;
    } else {
      break;
    }
  }
  return conditions & PatternAutomaton(parts, free_start, is_free).determinise();
}

// The repeat of a pattern that is one class of characters, repeated from the start of the text to its end.
PatternNode* find_whole_run(PatternNode& choice) {
  using Kind = PatternNode::Kind;
  if (choice.parts.size() != 1 || choice.parts[0].parts.size() != 3) return nullptr;
  std::vector<PatternNode>& parts = choice.parts[0].parts;
  const bool is_run = parts[1].kind == Kind::kRepeat && parts[1].parts[0].kind == Kind::kCharacters;
  return is_run && parts[0].kind == Kind::kStart && parts[2].kind == Kind::kEnd ? &parts[1] : nullptr;
}

Language compile_choice(const PatternNode& choice, Match match) {
  const bool is_free = match == Match::kAnywhere;
  const auto looks_ahead = [](const PatternNode& sequence) {
    return std::ranges::any_of(sequence.parts, is_lookahead);
  };
  if (std::ranges::none_of(choice.parts, looks_ahead))
    return PatternAutomaton({&choice, 1}, is_free, is_free).determinise();
  Language language = Language::of_words({});
  for (const PatternNode& sequence : choice.parts)
    language = language | compile_alternative(sequence.parts, is_free);
  return language;
}

}  // namespace

Language compile_pattern(std::string_view pattern, Match match) {
  const CompileBudget budget;
  return compile_choice(parse_pattern(pattern), match);
}

Texts texts_with_match(const std::string& pattern) {
  CompileBudget budget;
  std::map<std::string, Texts>& known = budget.known_patterns();
  if (known.contains(pattern)) return known.at(pattern);
  PatternNode choice = parse_pattern(pattern);
  Texts texts;
  if (PatternNode* run = find_whole_run(choice)) {
    texts.least = std::exchange(run->least, 0);
    texts.most = std::exchange(run->most, kUnbounded);
  }
  texts.language = compile_choice(choice, Match::kAnywhere);
  return known[pattern] = texts;
}

std::string escape_pattern(std::string_view text) {
  std::string pattern;
  for (const char byte : text) {
    if (std::string_view("\\^$.|?*+()[]{}").find(byte) != std::string_view::npos) pattern += '\\';
    pattern += byte;
  }
  return pattern;
}

}  // namespace suri::constraint
