#include "constraint/rules/members_rule.h"

#include <algorithm>
#include <bit>
#include <string>

#include "constraint/rules/text_rule.h"

namespace suri::constraint {
namespace {

enum class MemberPhase : uint32_t { kStart, kOpened, kBeforeKey, kAfterKey, kBeforeValue, kAfterValue };

struct MemberPlace {
  MemberPhase phase;
  uint32_t member;  // the named ones count first
  uint32_t count;
  uint32_t seen;        // a note with a bit for each named member
  uint32_t other_keys;  // a note for TextRule, while they must differ

  Place in(MemberPhase next) const {
    MemberPlace place = *this;
    place.phase = next;
    return std::bit_cast<Place>(place);
  }
};

}  // namespace

// Which members may still come, leaving room for those that must.
class MembersRule::Tally {
 public:
  Tally(const Members& members, std::string_view seen, uint32_t count)
      : members_(members), seen_(seen), count_(count), is_owed_(members.named.size()) {
    for (size_t index = 0; index < members.named.size(); ++index) {
      if (!has(index)) {
        if (members.named[index].is_required) is_owed_[index] = true;
        continue;
      }
      for (const int needed : members.named[index].needs) is_owed_[needed] = !has(needed);
    }
    owed_ = std::count(is_owed_.begin(), is_owed_.end(), true);
  }

  bool can_close() const { return owed_ == 0 && count_ >= members_.least; }

  bool allows(size_t index) const {
    if (index >= members_.named.size()) return count_ + owed_ < members_.most;
    const auto is_new = [&](size_t member) { return !has(member) && !is_owed_[member]; };
    const uint64_t more = is_new(index) + std::ranges::count_if(members_.named[index].needs, is_new);
    return !has(index) && count_ + owed_ + more <= members_.most;
  }

 private:
  bool has(size_t index) const {
    return index / 8 < seen_.size() && (seen_[index / 8] >> index % 8 & 1) != 0;
  }

  const Members& members_;
  std::string_view seen_;
  uint64_t count_;
  std::vector<bool> is_owed_;
  uint64_t owed_ = 0;
};

void MembersRule::expand(const Place& place, Notes& notes, Moves& moves) const {
  auto at = std::bit_cast<MemberPlace>(place);
  const size_t named = members_.named.size();
  const size_t total = named + members_.others.size();
  const auto member = [&](size_t index) -> const Member& {
    return index < named ? members_.named[index] : members_.others[index - named];
  };
  switch (at.phase) {
    case MemberPhase::kStart:
      if (members_.distinct > 0) at.other_keys = TextRule::empty_list(notes);
      return moves.calls.push_back({punctuation_.open, at.in(MemberPhase::kOpened)});
    case MemberPhase::kOpened:
    case MemberPhase::kAfterValue: {
      const Tally tally(members_, notes[at.seen], at.count);
      if (tally.can_close()) moves.calls.push_back({punctuation_.close});
      for (size_t index = 0; index < total; ++index) {
        if (!tally.allows(index)) continue;
        return moves.calls.push_back(
            {at.phase == MemberPhase::kOpened ? punctuation_.first : punctuation_.next,
             at.in(MemberPhase::kBeforeKey)});
      }
      return;
    }
    case MemberPhase::kBeforeKey: {
      const Tally tally(members_, notes[at.seen], at.count);
      for (at.member = 0; at.member < total; ++at.member) {
        if (tally.allows(at.member))
          moves.calls.push_back(
              {member(at.member).key, at.in(MemberPhase::kAfterKey), at.member < named ? 0 : at.other_keys});
      }
      return;
    }
    case MemberPhase::kAfterKey:
      if (assign_ != kNoRule) return moves.calls.push_back({assign_, at.in(MemberPhase::kBeforeValue)});
      [[fallthrough]];
    case MemberPhase::kBeforeValue: {
      const RuleId value = member(at.member).value;
      at.member = 0;
      if (value == kNoRule) return moves.skips.push_back(at.in(MemberPhase::kAfterValue));
      return moves.calls.push_back({value, at.in(MemberPhase::kAfterValue)});
    }
  }
}

Place MembersRule::resume(const Place& then, const Place& end, Notes& notes) const {
  auto at = std::bit_cast<MemberPlace>(then);
  if (at.phase != MemberPhase::kAfterKey) return then;
  if (at.member < members_.named.size()) {
    std::string seen(notes[at.seen]);
    seen.resize(std::max<size_t>(seen.size(), at.member / 8 + 1));
    seen[at.member / 8] = static_cast<char>(seen[at.member / 8] | 1 << at.member % 8);
    at.seen = notes.keep(seen);
  } else if (at.other_keys != 0) {
    at.other_keys = TextRule::extended_list(end, notes);
  }
  if (at.count < members_.least || members_.most != kUnbounded) ++at.count;
  if (at.count >= members_.distinct) at.other_keys = 0;
  return std::bit_cast<Place>(at);
}

}  // namespace suri::constraint
