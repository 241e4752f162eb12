#pragma once

#include <climits>
#include <memory>
#include <span>
#include <vector>

#include "base/types.h"
#include "cache/snapshot.h"

namespace suri {

// The tokens of one text and the state that they left, of whatever kinds the model has.
// A copy is a fork: the two share their state until one of them changes it.
class Sequence {
 public:
  explicit Sequence(Pools& pools) : state_(pools) {}

  int size() const { return static_cast<int>(tokens_.size()); }
  std::span<const Token> tokens() const { return tokens_; }
  std::span<const int32_t> positions() const { return positions_; }
  int32_t next_position() const { return positions_.empty() ? 0 : positions_.back() + 1; }
  std::span<const Token> source() const { return source_; }  // what the encoder read

  // The key of the adapters that it was read with. Tokens that are read with others count as edited.
  uint64_t adapters() const { return adapters_; }
  void read_with(uint64_t adapters);

  // The leading tokens whose state is what reading them from position 0 gives. Only these may be reused.
  int plain_size() const { return std::min(size(), edited_from_); }

  // The greatest length up to `length` at which every kind of state can go on.
  int resume_point(int length) const;

  // Goes back to `resume_point(length)`, and returns that.
  int rewind(int length);

  // Goes back to exactly this length. Throws UnsupportedError, and changes nothing, if the state cannot.
  void truncate(int length);

  // Makes the present length a point to come back to, for as long as the pools have room.
  void take_snapshot(SnapshotKind kind = SnapshotKind::kLandmark);
  std::span<const std::shared_ptr<Snapshot>> snapshots() const { return snapshots_; }

  void reserve(int length);

  // The rest is for the engine, which runs the steps.

  const Holdings& state() const { return state_; }

  // Adds what `prepare` would take to make the rows [first, length) writable, for a sequence that is to end
  // at `length`. Rows that a token at `reader` would not see are left out.
  struct Write {
    int first = 0;
    int length = 0;
    int reader = 0;
    bool is_trial = false;  // it ends with `settle`
  };
  Write appending(int count, bool is_trial = false) const {
    return {size(), size() + count, size(), is_trial};
  }
  void add_demand(const Write& write, Demand& demand) const;
  void prepare(const Write& write, StateCopier& copier);
  void prepare_rows(int group, RowSpan rows, StateCopier& copier) { state_.claim(group, rows, copier); }

  // The same for an encoder's input of `count` tokens, and for its output if that is kept.
  void add_encoder_demand(int count, bool keep_output, Demand& demand) const;
  void prepare_encoder(int count, bool keep_output, StateCopier& copier);

  // Each notes what was written, and frees the pages that are no longer needed.
  void commit(std::span<const Token> tokens, std::span<const int32_t> positions = {});
  void commit_encoder(std::span<const Token> source);
  void commit_edit(int first, std::vector<Token> tokens, std::vector<int32_t> positions);

  // Commits the first `kept` tokens of a trial. A recurrent state takes all or none, so it returns how many
  // of those must be read again.
  int settle(std::span<const Token> tokens, int kept);

  // In place of a commit, for a step that was left half done. A recurrent state goes back to a snapshot.
  void abandon_step();

  // Turns the state that snapshots hold into one of them, so that the pools may take it back.
  void park();

  // `rewind` for a parked sequence, which stays parked and uses no snapshot.
  int shorten(int length);

  // For a restored sequence, whose state comes from outside.
  void adopt(Holdings state, std::vector<Token> tokens, std::vector<int32_t> positions,
             std::vector<Token> source, int plain_size);
  void adopt_snapshot(std::shared_ptr<Snapshot> snapshot) { snapshots_.push_back(std::move(snapshot)); }

 private:
  Pools& pools() const { return state_.pools(); }
  bool keeps_own_rows(int group) const;
  RowSpan written_rows(int group, const Write& write) const;
  RowSpan encoder_rows(int group, int count, bool keep_output) const;
  int reach(const Holdings& state, int state_length, int length) const;
  void cut_to(int length);

  Holdings state_;
  std::vector<Token> tokens_;
  std::vector<int32_t> positions_;
  std::vector<Token> source_;
  std::vector<std::shared_ptr<Snapshot>> snapshots_;
  uint64_t adapters_ = 0;
  int edited_from_ = INT_MAX;
  bool parked_ = false;
};

}  // namespace suri
