#include "cache/sequence.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/error.h"

namespace suri {

bool Sequence::keeps_own_rows(int group) const {
  return pools().retention(group).kind == Retention::Kind::kAll || pools().retention(group).forgets();
}

// How far, up to `length`, a state that was taken at `state_length` lets the sequence go on; 0 if not at all.
// A window can go back a little, since whole pages are kept. A recurrent block cannot go back at all.
int Sequence::reach(const Holdings& state, int state_length, int length) const {
  const int point = std::min(length, state_length);
  if (pools().has_blocks() && point != state_length) return 0;
  for (int group = 0; group < pools().groups(); ++group) {
    if (pools().retention(group).first_needed(point) < state.first_row(group)) return 0;
  }
  return point;
}

void Sequence::read_with(uint64_t adapters) {
  if (size() == 0 && source_.empty()) adapters_ = adapters;
  if (adapters != adapters_) edited_from_ = std::min(edited_from_, size());
}

int Sequence::resume_point(int length) const {
  length = std::clamp(length, 0, size());
  int best = parked_ ? 0 : reach(state_, size(), length);
  for (const auto& snapshot : snapshots_)
    best = std::max(best, reach(snapshot->state(), snapshot->length(), length));
  return best;
}

int Sequence::rewind(int length) {
  const int point = resume_point(length);
  if (point == 0) {
    state_.release_fleeting_state();
  } else if (parked_ || reach(state_, size(), point) != point) {
    Snapshot& snapshot = **std::ranges::find_if(snapshots_, [&](const auto& candidate) {
      return reach(candidate->state(), candidate->length(), point) == point;
    });
    state_.share_fleeting_state(snapshot.state());
    snapshot.use(SnapshotKind::kInterval);
  }
  parked_ = false;
  cut_to(point);
  return point;
}

void Sequence::cut_to(int length) {
  tokens_.resize(length);
  positions_.resize(length);
  if (edited_from_ >= length) edited_from_ = INT_MAX;
  std::erase_if(snapshots_,
                [&](const auto& snapshot) { return snapshot->length() == 0 || snapshot->length() > length; });
  for (int group = 0; group < pools().groups(); ++group) {
    if (keeps_own_rows(group)) state_.keep_only(group, {std::min(state_.first_row(group), length), length});
  }
}

void Sequence::truncate(int length) {
  if (length < 0 || length > size()) throw ArgumentError("cannot truncate {} tokens to {}", size(), length);
  if (const int point = resume_point(length); point != length) {
    throw UnsupportedError("the {} cannot go back from {} tokens to {}; the nearest point is {}",
                           pools().has_blocks() ? "recurrent state" : "sliding window", size(), length,
                           point);
  }
  rewind(length);
}

void Sequence::take_snapshot(SnapshotKind kind) {
  if (!pools().needs_snapshots() || parked_ || size() == 0) return;
  std::erase_if(snapshots_, [](const auto& snapshot) { return snapshot->length() == 0; });
  if (kind == SnapshotKind::kAnchor) {
    for (const auto& snapshot : snapshots_) snapshot->stop_anchoring();
  }
  for (const auto& snapshot : snapshots_) {
    if (snapshot->length() == size()) return snapshot->use(kind);
  }
  snapshots_.push_back(std::make_shared<Snapshot>(state_, size(), kind));
}

void Sequence::park() {
  if (!pools().needs_snapshots()) return;
  take_snapshot();
  state_.release_fleeting_state();
  parked_ = true;
}

int Sequence::shorten(int length) {
  int point = pools().needs_snapshots() ? 0 : length;
  for (const auto& snapshot : snapshots_) {
    if (snapshot->length() <= length) point = std::max(point, snapshot->length());
  }
  cut_to(point);
  return point;
}

void Sequence::reserve(int length) {
  tokens_.reserve(length);
  positions_.reserve(length);
  state_.reserve(length);
}

RowSpan Sequence::written_rows(int group, const Write& write) const {
  if (!keeps_own_rows(group)) return {};
  return {std::max(write.first, pools().retention(group).first_needed(write.reader)), write.length};
}

void Sequence::add_demand(const Write& write, Demand& demand) const {
  for (int group = 0; group < pools().groups(); ++group) {
    demand.pages[group] += state_.pages_to_claim(group, written_rows(group, write));
  }
  demand.slots += write.is_trial ? pools().has_blocks() : state_.must_claim_slot();
}

void Sequence::prepare(const Write& write, StateCopier& copier) {
  // So that the commit cannot fail once the state has changed.
  for (std::vector<int32_t>* list : {&tokens_, &positions_}) {
    if (std::cmp_less(list->capacity(), write.length)) list->reserve(std::bit_ceil<size_t>(write.length));
  }
  for (int group = 0; group < pools().groups(); ++group)
    state_.claim(group, written_rows(group, write), copier);
  write.is_trial ? state_.try_slot(copier) : state_.claim_slot(copier);
}

RowSpan Sequence::encoder_rows(int group, int count, bool keep_output) const {
  const Retention::Kind kind = pools().retention(group).kind;
  return {0, kind == Retention::Kind::kStep || (keep_output && kind == Retention::Kind::kSource) ? count : 0};
}

void Sequence::add_encoder_demand(int count, bool keep_output, Demand& demand) const {
  for (int group = 0; group < pools().groups(); ++group) {
    demand.pages[group] += state_.pages_to_claim(group, encoder_rows(group, count, keep_output));
  }
}

void Sequence::prepare_encoder(int count, bool keep_output, StateCopier& copier) {
  for (int group = 0; group < pools().groups(); ++group)
    state_.claim(group, encoder_rows(group, count, keep_output), copier);
}

void Sequence::commit(std::span<const Token> tokens, std::span<const int32_t> positions) {
  for (size_t i = 0; i < tokens.size(); ++i) {
    const int32_t position = positions.empty() ? next_position() : positions[i];
    if (position != size()) edited_from_ = std::min(edited_from_, size());
    positions_.push_back(position);
    tokens_.push_back(tokens[i]);
  }
  for (int group = 0; group < pools().groups(); ++group) {
    const Retention& retention = pools().retention(group);
    const int first_kept = retention.first_needed(size()) / kPageRows * kPageRows;
    if (retention.forgets() && first_kept > state_.first_row(group))
      state_.keep_only(group, {first_kept, size()});
  }
}

// Pages that keep all their rows stay, since the text is about to grow into them.
int Sequence::settle(std::span<const Token> tokens, int kept) {
  const bool goes_back = pools().has_blocks() && kept < std::ssize(tokens);
  state_.settle_slot(goes_back);
  commit(tokens.first(goes_back ? 0 : kept));
  for (int group = 0; group < pools().groups(); ++group) {
    if (pools().retention(group).forgets()) state_.keep_only(group, {state_.first_row(group), size()});
  }
  return goes_back ? kept : 0;
}

void Sequence::commit_encoder(std::span<const Token> source) {
  if (!source.empty()) source_.assign(source.begin(), source.end());
  for (int group = 0; group < pools().groups(); ++group) {
    if (pools().retention(group).kind == Retention::Kind::kStep) state_.keep_only(group, {});
  }
}

void Sequence::abandon_step() {
  commit_encoder({});
  if (pools().has_blocks()) {
    state_.release_fleeting_state();
    parked_ = true;
  }
  rewind(size());
}

void Sequence::commit_edit(int first, std::vector<Token> tokens, std::vector<int32_t> positions) {
  tokens_ = std::move(tokens);
  positions_ = std::move(positions);
  edited_from_ = std::min(edited_from_, first);
  std::erase_if(snapshots_, [&](const auto& snapshot) { return snapshot->length() > first; });
  for (int group = 0; group < pools().groups(); ++group) {
    if (keeps_own_rows(group))
      state_.keep_only(group, {pools().retention(group).first_needed(size()), size()});
  }
}

void Sequence::adopt(Holdings state, std::vector<Token> tokens, std::vector<int32_t> positions,
                     std::vector<Token> source, int plain_size) {
  state_ = std::move(state);
  tokens_ = std::move(tokens);
  positions_ = std::move(positions);
  source_ = std::move(source);
  edited_from_ = plain_size < size() ? plain_size : INT_MAX;
}

}  // namespace suri
