#pragma once

#include <list>

#include "cache/sequence.h"

namespace suri {

inline constexpr size_t kMaxCachedTexts = 1024;

// Texts share pages, but each has its own list of tokens, and a search reads them all.
inline constexpr size_t kMaxCachedTokens = size_t{1} << 24;

// What a new text needs to find: its tokens, and all else that its state depends on.
struct PrefixQuery {
  std::span<const Token> source;
  std::span<const Token> tokens;
  uint64_t adapters = 0;

  // Whether all but the tokens agree.
  bool fits(const Sequence& sequence) const;
};

// The best sequence to fork among those offered.
struct PrefixMatch {
  const Sequence* sequence = nullptr;
  int resume = 0;  // tokens that need not be read again
  int common = 0;  // tokens that `sequence` has in common with the query
  int shared = 0;  // the most that any of the sequences has in common with the query

  void offer(const Sequence& candidate, const PrefixQuery& query);
};

int common_prefix(std::span<const Token> a, std::span<const Token> b);

// Finished sequences, kept for their prefixes until their pages are needed. Texts with a common start share
// its pages by reference, so a plain list does what a tree would.
class PrefixIndex {
 public:
  explicit PrefixIndex(Pools& pools) : pools_(pools) {}

  size_t size() const { return texts_.size(); }
  void clear() { texts_.clear(); }

  void insert(Sequence sequence);
  // Drops the texts that start with these tokens, or that they start with, whatever their adapters. Returns
  // the most tokens of one.
  int erase(const PrefixQuery& query);

  PrefixMatch find(const PrefixQuery& query) const;

  // Notes that a match was used, which puts off its eviction.
  void touch(const Sequence* sequence);

  // Evicts until the pools can meet `demand()`, which is asked again each time, since a page that is no
  // longer shared need not be copied. False if that cannot help, and then no snapshot has been dropped for
  // it.
  template <class GetDemand>
  bool make_room(GetDemand demand) {
    while (true) {
      const Pools::Shortage shortage = pools_.shortage(demand());
      if (shortage == Pools::Shortage::kNone) return true;
      const bool evicted = shortage == Pools::Shortage::kKeptPages
                               ? trim_oldest()
                               : pools_.would_fit_without_snapshots(demand) && pools_.drop_snapshot();
      if (!evicted) return false;
    }
  }

 private:
  bool trim_oldest();

  Pools& pools_;
  std::list<Sequence> texts_;  // the last used first
};

}  // namespace suri
