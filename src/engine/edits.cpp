#include "engine/edits.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"

namespace suri {
namespace {

// From row `first` on, each row takes the place of the one `skip` further on, at a new position.
struct Edit {
  int first = 0;
  int skip = 0;
  std::vector<int32_t> positions;  // of all the rows afterwards

  int length() const { return static_cast<int>(positions.size()); }
  int old_row(int row) const { return row < first ? row : row + skip; }
};

// Turns a row's keys by a further distance. It is a pure rotation: YaRN's factor is in them already.
class KeyTurner {
 public:
  KeyTurner(const RowState& rows, TensorType type)
      : rows_(rows), type_(type), head_(round_up(rows.key_size, type_info(type).block_size)) {
    angles_.reserve(rows.rotation.frequencies.size());
  }

  void turn(std::byte* row, int distance) {
    const std::vector<float>& frequencies = rows_.rotation.frequencies;
    if (distance == 0 || frequencies.empty()) return;
    if (std::exchange(distance_, distance) != distance) {
      angles_.clear();
      for (const double frequency : frequencies)
        angles_.push_back({std::cos(frequency * distance), std::sin(frequency * distance)});
    }
    const bool adjacent = rows_.rotation.style == RopeStyle::kPairs;
    for (int head = 0; head < rows_.heads; ++head, row += stored_head_bytes(type_, rows_.key_size)) {
      decode(type_, row, head_);
      for (size_t pair = 0; pair < angles_.size(); ++pair) {
        float& a = head_[adjacent ? 2 * pair : pair];
        float& b = head_[adjacent ? 2 * pair + 1 : pair + angles_.size()];
        const auto [cosine, sine] = angles_[pair];
        b = static_cast<float>(std::exchange(a, static_cast<float>(a * cosine - b * sine)) * sine +
                               b * cosine);
      }
      encode(type_, head_, row);
    }
  }

 private:
  const RowState& rows_;
  TensorType type_;
  std::vector<float> head_;
  int distance_ = 0;
  std::vector<std::array<double, 2>> angles_;
};

void move_rows(Context& context, const Sequence& sequence, StateId state, const Edit& edit, KeyTurner& turner,
               std::span<std::byte> buffer) {
  const RowState& rows = context.model().program.state.rows[state];
  const Retention& retention = context.pools().retention(rows.group);
  if (retention.kind != Retention::Kind::kAll && !retention.forgets()) return;
  const Capacity& capacity = context.plan().capacity;
  const std::vector<PageId>& table = sequence.state().tables()[rows.group];
  const size_t row_bytes = stored_row_bytes(rows, capacity.key_type, capacity.value_type);
  for (int row = std::max(edit.first, retention.first_needed(edit.length())); row < edit.length();) {
    const int from = row + edit.skip;
    const int count =
        std::min({kPageRows - row % kPageRows, kPageRows - from % kPageRows, edit.length() - row});
    const std::span<std::byte> run(buffer.data(), count * row_bytes);
    context.executor().read_rows(state, table[from / kPageRows], from % kPageRows, run);
    for (int i = 0; i < count; ++i)
      turner.turn(&run[i * row_bytes], edit.positions[row + i] - sequence.positions()[from + i]);
    context.executor().write_rows(state, table[row / kPageRows], row % kPageRows, run);
    row += count;
  }
}

void check_possible(Context& context, const Sequence& sequence, const Edit& edit) {
  const Pools& pools = context.pools();
  if (pools.has_blocks())
    throw UnsupportedError("a recurrent state cannot have tokens removed from its middle, or moved");
  for (int row = edit.first; context.model().absolute_positions && row < edit.length(); ++row) {
    if (edit.positions[row] != sequence.positions()[edit.old_row(row)]) {
      throw UnsupportedError("this model's positions are learned, so tokens cannot be moved to others");
    }
  }
  for (int group = 0; group < pools.groups(); ++group) {
    const int needed = edit.old_row(pools.retention(group).first_needed(edit.length()));
    if (needed < sequence.state().first_row(group)) {
      throw UnsupportedError("the sliding window would need token {}, but keeps only those from {} on",
                             needed, sequence.state().first_row(group));
    }
  }
}

void apply(Context& context, Sequence& sequence, Edit edit) {
  check_possible(context, sequence, edit);
  const Sequence::Write write{edit.first, edit.length(), edit.length()};
  const auto demand = [&] {
    Demand total;
    sequence.add_demand(write, total);
    return total;
  };
  if (!context.cached().make_room(demand))
    throw LimitError("the cache has no room to copy the pages that would change");
  std::vector<Token> tokens(sequence.tokens().begin(), sequence.tokens().end());
  tokens.erase(tokens.begin() + edit.first, tokens.begin() + edit.first + edit.skip);

  // All memory is taken before the first row changes.
  const Capacity& capacity = context.plan().capacity;
  const std::vector<RowState>& states = context.model().program.state.rows;
  std::vector<KeyTurner> turners;
  turners.reserve(states.size());
  size_t row_bytes = 0;
  for (const RowState& rows : states) {
    turners.emplace_back(rows, capacity.key_type);
    row_bytes = std::max(row_bytes, stored_row_bytes(rows, capacity.key_type, capacity.value_type));
  }
  std::vector<std::byte> buffer(kPageRows * row_bytes);
  sequence.prepare(write, context);
  for (StateId state = 0; state < std::ssize(states); ++state)
    move_rows(context, sequence, state, edit, turners[state], buffer);
  sequence.commit_edit(edit.first, std::move(tokens), std::move(edit.positions));
}

void check_rows(Context& context, const Sequence& sequence, RowSpan rows) {
  context.check_sequence(&sequence);
  if (rows.begin < 0 || rows.begin > rows.end || rows.end > sequence.size()) {
    throw ArgumentError("the tokens {} to {} are not within the sequence's {}", rows.begin, rows.end,
                        sequence.size());
  }
}

template <class Change>
void change_positions(std::vector<int32_t>& positions, RowSpan rows, Change change) {
  for (int row = rows.begin; row < rows.end; ++row) {
    const int64_t position = change(int64_t{positions[row]});
    if (position < 0 || position >= INT_MAX)
      throw ArgumentError("token {} would move to position {}", row, position);
    positions[row] = static_cast<int32_t>(position);
  }
}

template <class Change>
void move_tokens(Context& context, Sequence& sequence, RowSpan rows, Change change) {
  check_rows(context, sequence, rows);
  Edit edit{.first = rows.begin, .positions = {sequence.positions().begin(), sequence.positions().end()}};
  change_positions(edit.positions, rows, change);
  if (!std::ranges::equal(edit.positions, sequence.positions())) apply(context, sequence, std::move(edit));
}

}  // namespace

Demand removal_demand(const Sequence& sequence, RowSpan rows) {
  const int length = sequence.size() - (rows.end - rows.begin);
  Demand demand;
  sequence.add_demand({rows.begin, length, length}, demand);
  return demand;
}

void remove_tokens(Context& context, Sequence& sequence, RowSpan rows, bool close_gap) {
  check_rows(context, sequence, rows);
  if (rows.end == sequence.size()) return sequence.truncate(rows.begin);
  if (rows.begin == rows.end) return;
  Edit edit{rows.begin, rows.end - rows.begin, {sequence.positions().begin(), sequence.positions().end()}};
  edit.positions.erase(edit.positions.begin() + rows.begin, edit.positions.begin() + rows.end);
  if (close_gap)
    change_positions(edit.positions, {edit.first, edit.length()},
                     [&](int64_t position) { return position - edit.skip; });
  apply(context, sequence, std::move(edit));
}

void shift_positions(Context& context, Sequence& sequence, RowSpan rows, int distance) {
  move_tokens(context, sequence, rows, [&](int64_t position) { return position + distance; });
}

void divide_positions(Context& context, Sequence& sequence, RowSpan rows, int divisor) {
  if (divisor < 1) throw ArgumentError("positions cannot be divided by {}", divisor);
  move_tokens(context, sequence, rows, [&](int64_t position) { return position / divisor; });
}

}  // namespace suri
