#include <cstring>

#include "base/error.h"
#include "base/mapped_file.h"
#include "engine/state_format.h"

namespace suri {
namespace state_format {
namespace {

using Bytes = std::span<const std::byte>;

class Cursor {
 public:
  Cursor(Bytes bytes, const std::string& path) : rest_(bytes), path_(path) {}

  void require(bool condition, std::string_view what) const {
    if (!condition) throw FormatError("{}: the state file is damaged: {}", path_, what);
  }

  Bytes take(size_t size) {
    require(size <= rest_.size(), "it ends too soon");
    return std::exchange(rest_, rest_.subspan(size)).first(size);
  }

  template <class T>
  T get() {
    T value;
    std::memcpy(&value, take(sizeof value).data(), sizeof value);
    return value;
  }

  int number(int least, int most, std::string_view what) {
    const auto value = get<int32_t>();
    if (value < least || value > most)
      require(false, fmt::format("{} is {}, not between {} and {}", what, value, least, most));
    return value;
  }

  std::vector<int32_t> numbers(int count, int least, int most, std::string_view what) {
    std::vector<int32_t> values;
    while (std::ssize(values) < count) values.push_back(number(least, most, what));
    return values;
  }

  bool at_end() const { return rest_.empty(); }

 private:
  Bytes rest_;
  const std::string& path_;
};

Header read_header(const MappedFile& file, Cursor& cursor) {
  const Bytes bytes = file.bytes();
  if (bytes.size() < kMagic.size() || std::memcmp(bytes.data(), kMagic.data(), kMagic.size()) != 0) {
    throw FormatError("{}: not a state file of suri", file.path());
  }
  const auto header = cursor.get<Header>();
  if (header.version < kPlainVersion || header.version > kVersion) {
    throw UnsupportedError("{}: the state file has version {}, and this suri reads up to version {}",
                           file.path(), header.version, kVersion);
  }
  return header;
}

// The lists at the start of the body.
struct SavedText {
  SavedText(Cursor& cursor, uint32_t version, Token last_token) {
    const bool is_plain = version == kPlainVersion;
    adapters = is_plain ? 0 : cursor.get<uint64_t>();
    const int length = cursor.number(0, INT_MAX, "the length");
    plain_size = cursor.number(0, length, "the unshifted length");
    const int source_length = cursor.number(0, INT_MAX, "the source's length");
    const int holders = cursor.number(1, std::max(length, 1), "the count of snapshots");
    tokens = cursor.numbers(length, is_plain ? 0 : INT_MIN, last_token, "a token");
    positions = cursor.numbers(length, 0, INT_MAX - 1, "a position");
    for (int index = 0; index < plain_size; ++index)
      cursor.require(positions[index] == index, "an unshifted position is out of order");
    source = cursor.numbers(source_length, 0, last_token, "a token");
    lengths.push_back(cursor.number(length, length, "the length"));
    while (std::ssize(lengths) < holders)
      lengths.push_back(cursor.number(1, length - 1, "a snapshot's length"));
  }

  uint64_t adapters = 0;
  int plain_size = 0;
  std::vector<Token> tokens;
  std::vector<int32_t> positions;
  std::vector<Token> source;
  std::vector<int> lengths;  // of the holders
};

struct Body {
  uint32_t version;
  Bytes bytes;  // between the header and the checksum
};

Body checked_body(const MappedFile& file, const Header& expected) {
  const std::string& path = file.path();
  const Bytes bytes = file.bytes();
  Cursor cursor(bytes, path);
  const Header header = read_header(file, cursor);
  const Bytes body = cursor.take(std::max(bytes.size() - sizeof header, sizeof(uint64_t)) - sizeof(uint64_t));
  const auto sum = cursor.get<uint64_t>();
  cursor.require(sum == XXH3_64bits(bytes.data(), bytes.size() - sizeof sum), "its checksum does not match");
  if (header.model != expected.model)
    throw FormatError("{}: the state was saved with another model, or with other settings", path);
  const auto keys = find_type(static_cast<uint32_t>(header.key_type));
  const auto values = find_type(static_cast<uint32_t>(header.value_type));
  cursor.require(keys && values && header.page_rows == kPageRows, "its header is not valid");
  if (keys != expected.key_type || values != expected.value_type) {
    throw FormatError("{}: the state has {} keys and {} values, but the cache has {} and {}", path,
                      type_info(*keys).name, type_info(*values).name, type_info(expected.key_type).name,
                      type_info(expected.value_type).name);
  }
  return {header.version, body};
}

struct SavedPage {
  RowSpan rows;
  Bytes bytes;  // those rows of each of the group's saved states in turn
  PageId restored = kNoPage;
};

struct SavedTable {
  RowSpan rows;
  std::vector<int32_t> pages;  // numbers among the group's saved pages
};

// The sequence itself, or one of its snapshots.
struct SavedHolder {
  int length = 0;
  std::vector<SavedTable> tables;
  std::vector<Bytes> blocks;
};

class SavedSequence {
 public:
  SavedSequence(Context& context, const Body& body, const std::string& path)
      : context_(context),
        path_(path),
        cursor_(body.bytes, path),
        text_(cursor_, body.version, context.model().vocabulary - 1) {
    check_text();
    for (const int length : text_.lengths) holders_.push_back({length});
    for (int group = 0; group < context.pools().groups(); ++group) read_group(group);
    for (SavedHolder& holder : holders_) {
      for (const BlockState& block : layout().blocks) {
        if (holder.length > 0) holder.blocks.push_back(cursor_.take(sizeof(float) * block.floats));
      }
    }
    cursor_.require(cursor_.at_end(), "it goes on too long");
  }

  Sequence restore() {
    std::vector<Holdings> states;
    for (const SavedHolder& holder : holders_) {
      if (!context_.cached().make_room([&] { return demand(holder); })) break;
      states.push_back(restore(holder));
    }
    if (states.empty())
      throw LimitError("{}: the cache has no room for its {} tokens now", path_, text_.tokens.size());
    Sequence sequence = context_.new_sequence();
    sequence.read_with(text_.adapters);
    // The shortest first, so that it is the first to be dropped.
    for (size_t index = states.size() - 1; index > 0; --index) {
      sequence.adopt_snapshot(
          std::make_shared<Snapshot>(states[index], holders_[index].length, SnapshotKind::kLandmark));
    }
    sequence.adopt(std::move(states[0]), std::move(text_.tokens), std::move(text_.positions),
                   std::move(text_.source), text_.plain_size);
    return sequence;
  }

 private:
  const StateLayout& layout() const { return context_.model().program.state; }

  // Files do not hold the rows of a NextN layer, so that they load with and without it.
  bool is_saved(StateId state) const { return state < context_.model().first_drafting_rows; }

  size_t row_bytes(StateId state) const {
    const Capacity& capacity = context_.plan().capacity;
    return stored_row_bytes(layout().rows[state], capacity.key_type, capacity.value_type);
  }

  void check_text() const {
    cursor_.require(text_.source.empty() || context_.model().decoder_start,
                    "it has a source, and the model no encoder");
    const auto longest = std::max(std::ssize(text_.tokens), std::ssize(text_.source));
    if (longest > context_.max_length())
      throw LimitError("{}: its {} tokens do not fit in the context of {}", path_, longest,
                       context_.max_length());
  }

  void read_group(int group) {
    const Retention& retention = context_.pools().retention(group);
    int count = 0;  // pages are numbered as they are first used
    for (SavedHolder& holder : holders_) {
      const int needed = retention.first_needed(holder.length);
      const int first_row = cursor_.number(needed / kPageRows * kPageRows, needed, "a window's start");
      SavedTable table{held_rows(retention, first_row, holder.length, static_cast<int>(text_.source.size()),
                                 &holder != holders_.data())};
      for (int index = pages_of(table.rows).begin; index < pages_of(table.rows).end; ++index) {
        table.pages.push_back(cursor_.number(0, count, "a page's number"));
        count += table.pages.back() == count;
      }
      holder.tables.push_back(std::move(table));
    }
    size_t bytes = 0;  // of one row of all the states
    for (StateId state = 0; state < std::ssize(layout().rows); ++state) {
      if (layout().rows[state].group == group && is_saved(state)) bytes += row_bytes(state);
    }
    for (SavedPage& page : pages_.emplace_back(count)) {
      page.rows.begin = cursor_.number(0, kPageRows, "a page's first row");
      page.rows.end = cursor_.number(page.rows.begin, kPageRows, "a page's last row");
      page.bytes = cursor_.take(bytes * (page.rows.end - page.rows.begin));
    }
    for (const SavedHolder& holder : holders_) check_table(holder.tables.back());
  }

  // A row that the file left out would be whatever another text had left in that page.
  void check_table(const SavedTable& table) const {
    int start = pages_of(table.rows).begin * kPageRows;
    for (const int32_t number : table.pages) {
      const RowSpan rows = pages_.back()[number].rows;
      cursor_.require(start + rows.begin <= std::max(table.rows.begin, start) &&
                          start + rows.end >= std::min(table.rows.end, start + kPageRows),
                      "a page lacks some of its rows");
      start += kPageRows;
    }
  }

  Demand demand(const SavedHolder& holder) const {
    Demand total{.slots = !holder.blocks.empty()};
    for (size_t group = 0; group < pages_.size(); ++group) {
      for (const int32_t number : holder.tables[group].pages)
        total.pages[group] += pages_[group][number].restored == kNoPage;
    }
    return total;
  }

  void restore_rows(int group, const SavedPage& page) {
    Cursor saved(page.bytes, path_);
    for (StateId state = 0; state < std::ssize(layout().rows); ++state) {
      if (layout().rows[state].group != group) continue;
      const size_t size = row_bytes(state) * (page.rows.end - page.rows.begin);
      const std::vector<std::byte> zeros(is_saved(state) ? 0 : size);
      context_.executor().write_rows(state, page.restored, page.rows.begin,
                                     is_saved(state) ? saved.take(size) : Bytes(zeros));
    }
  }

  Holdings restore(const SavedHolder& holder) {
    Holdings state(context_.pools());
    for (int group = 0; group < std::ssize(pages_); ++group) {
      const SavedTable& table = holder.tables[group];
      int index = pages_of(table.rows).begin;
      for (const int32_t number : table.pages) {
        SavedPage& page = pages_[group][number];
        const bool is_new = page.restored == kNoPage;
        page.restored = state.hold(group, index++, page.restored);
        if (is_new) restore_rows(group, page);
      }
      state.keep_only(group, table.rows);
    }
    if (!holder.blocks.empty()) state.claim_slot(context_);
    for (BlockId block = 0; block < std::ssize(holder.blocks); ++block) {
      std::vector<float> floats(layout().blocks[block].floats);
      std::memcpy(floats.data(), holder.blocks[block].data(), holder.blocks[block].size());
      context_.executor().write_block(block, state.slot(), floats);
    }
    return state;
  }

  Context& context_;
  const std::string& path_;
  Cursor cursor_;
  SavedText text_;
  std::vector<SavedHolder> holders_;
  std::vector<std::vector<SavedPage>> pages_;  // for each group
};

}  // namespace
}  // namespace state_format

StateSummary summarise_state(const std::string& path) {
  const MappedFile file(path);
  state_format::Cursor cursor(file.bytes(), path);
  const uint32_t version = state_format::read_header(file, cursor).version;
  state_format::SavedText text(cursor, version, INT_MAX);
  text.tokens.resize(text.plain_size);
  return {std::move(text.tokens), std::move(text.lengths), text.adapters};
}

Sequence StateFiles::load(const std::string& path) {
  const MappedFile file(path);
  const Capacity& capacity = context_.plan().capacity;
  const state_format::Header expected{
      .key_type = capacity.key_type, .value_type = capacity.value_type, .model = learn_model()};
  return state_format::SavedSequence(context_, state_format::checked_body(file, expected), path).restore();
}

}  // namespace suri
