#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "constraint/languages/characters.h"

namespace suri::constraint {

// A regular set of texts, as a deterministic automaton over code points. State 0 is the start, and every
// state leads to an accepting one, unless the set is empty. Copies are cheap.
class Language {
 public:
  struct Edge {
    char32_t first;
    char32_t last;
    int target;
  };

  // While a language is built, a state is known by a list of numbers.
  using Key = std::vector<int>;
  using AddEdge = std::function<void(CharacterRange, const Key& target)>;
  // Adds a state's edges in rising order, and returns whether it accepts.
  using Expand = std::function<bool(const Key&, const AddEdge&)>;

  // Throws LimitError.
  static Language explore(const Key& start, const Expand& expand);
  static Language of_words(std::vector<std::string> words);
  static const Language& anything();

  // The texts that do not contain this one.
  static Language without(std::string_view text);

  Language operator&(const Language& other) const;
  Language operator|(const Language& other) const;
  Language operator-(const Language& other) const;

  int size() const { return static_cast<int>(states_->accepts.size()); }
  bool accepts(int state) const { return states_->accepts[state]; }
  std::span<const Edge> edges(int state) const {
    const Edge* edges = states_->edges.data();
    return {edges + states_->first_edge[state], edges + states_->first_edge[state + 1]};
  }

  // Those that take some code point from `first` on.
  std::span<const Edge> edges_from(int state, char32_t first) const;

  bool empty() const { return !accepts(0) && edges(0).empty(); }
  bool is_same_as(const Language& other) const { return states_ == other.states_; }
  bool contains(std::string_view text) const;

 private:
  struct States {
    std::vector<Edge> edges;
    std::vector<size_t> first_edge = {0};
    std::vector<bool> accepts;
  };

  explicit Language(const States& untrimmed);
  Language combine(const Language& other, bool (*keeps)(bool in_this, bool in_other)) const;

  std::shared_ptr<const States> states_;
};

}  // namespace suri::constraint
