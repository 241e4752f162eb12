#pragma once

#include <optional>

#include "constraint/languages/language.h"
#include "constraint/limits.h"

namespace suri::constraint {

// The texts of a language within a range of lengths, in code points.
struct Texts {
  Language language = Language::anything();
  uint32_t least = 0;
  uint32_t most = kUnbounded;
  bool is_partial = false;  // only the usual forms of a format, so other texts may be of that format too

  Texts operator&(const Texts& other) const;
  std::vector<Texts> operator-(const Texts& other) const;

  bool has_any_length() const { return least == 0 && most == kUnbounded; }
  bool is_anything() const { return has_any_length() && language.is_same_as(Language::anything()); }
  bool empty() const;
  bool contains(std::string_view text) const;

  // Nothing if there are more than kMaxListedValues.
  std::optional<std::vector<std::string>> list() const;
};

// Which lengths are left from each state of a language, so that no text is begun that cannot be ended.
class Lengths {
 public:
  explicit Lengths(Texts texts);

  const Texts& texts() const { return texts_; }

  // From a state that `count` characters have led to.
  bool can_end(int state, uint32_t count) const;

  uint32_t longest(int state) const { return longest_[state]; }

  uint32_t longest_way_out() const { return longest_way_out_; }  // the most of `shortest_`
  bool is_narrow() const { return !ending_in_.empty(); }

  // Every run of plain characters up to this long stays within the language's automaton.
  uint32_t plain_run(int state) const { return plain_run_[state]; }

  // Whether this holds of every state but the start.
  bool always_accepts() const { return always_accepts_; }
  bool is_endless() const { return is_endless_; }

 private:
  using Sources = std::vector<std::vector<int>>;

  void find_longest(const Sources& sources);
  void find_plain_runs();
  void tabulate(const Sources& sources);

  Texts texts_;
  std::vector<uint32_t> shortest_;
  std::vector<uint32_t> longest_;
  std::vector<uint32_t> plain_run_;
  uint32_t longest_way_out_ = 0;
  bool always_accepts_ = true;
  bool is_endless_ = true;
  // For a narrow range of lengths: row k lists the states that can end in exactly k more characters.
  // After the last row, they repeat from `repeated_row_`.
  std::vector<std::vector<int>> ending_in_;
  size_t repeated_row_ = 0;
};

}  // namespace suri::constraint
