#include <map>

#include "base/atomic_file.h"
#include "engine/state_format.h"

namespace suri {
namespace state_format {
namespace {

struct GivenUp {};

class SummedFile {
 public:
  SummedFile(AtomicFile& file, const std::function<bool(uint64_t)>& goes_on)
      : file_(file), goes_on_(goes_on) {
    XXH3_64bits_reset(&sum_);
  }

  template <class T>
  void put_all(std::span<const T> values) {
    const auto bytes = std::as_bytes(values);
    buffer_.insert(buffer_.end(), bytes.begin(), bytes.end());
    if (buffer_.size() > 1 << 20) flush();
  }

  template <class T>
  void put(const T& value) {
    put_all(std::span(&value, 1));
  }

  void finish() {
    flush();
    put<uint64_t>(XXH3_64bits_digest(&sum_));
    file_.write(buffer_);
  }

 private:
  void flush() {
    if (!goes_on_(bytes_ += buffer_.size())) throw GivenUp{};
    XXH3_64bits_update(&sum_, buffer_.data(), buffer_.size());
    file_.write(buffer_);
    buffer_.clear();
  }

  XXH3_state_t sum_{};
  AtomicFile& file_;
  const std::function<bool(uint64_t)>& goes_on_;
  uint64_t bytes_ = 0;
  std::vector<std::byte> buffer_;
};

struct Holder {
  const Holdings* state;
  int length;
};

class Writer {
 public:
  Writer(Context& context, const Sequence& sequence, SummedFile& file)
      : context_(context), sequence_(sequence), file_(file) {
    for (const auto& snapshot : sequence.snapshots()) {
      const bool is_worth_it =
          snapshot->kind() != SnapshotKind::kInterval && snapshot->length() < sequence.size();
      if (is_worth_it && snapshot->length() > 0) holders_.push_back({&snapshot->state(), snapshot->length()});
    }
    std::ranges::sort(holders_, std::greater{}, &Holder::length);
    holders_.insert(holders_.begin(), {&sequence.state(), sequence.size()});
  }

  StateSummary summary() const {
    const std::span<const Token> plain = sequence_.tokens().first(sequence_.plain_size());
    StateSummary text{.tokens = {plain.begin(), plain.end()}, .adapters = sequence_.adapters()};
    for (const Holder& holder : holders_) text.resume_points.push_back(holder.length);
    return text;
  }

  void write() {
    file_.put(sequence_.adapters());
    for (const size_t count : {sequence_.tokens().size(), static_cast<size_t>(sequence_.plain_size()),
                               sequence_.source().size(), holders_.size()}) {
      file_.put(static_cast<int32_t>(count));
    }
    file_.put_all(sequence_.tokens());
    file_.put_all(sequence_.positions());
    file_.put_all(sequence_.source());
    for (const Holder& holder : holders_) file_.put<int32_t>(holder.length);
    for (int group = 0; group < context_.pools().groups(); ++group) write_group(group);
    for (const Holder& holder : holders_) write_blocks(holder);
  }

 private:
  struct Page {
    PageId id;
    RowSpan rows;  // those that some holder uses; the others may be left from anyone's text
  };

  void write_group(int group) {
    std::vector<Page> pages;
    std::map<PageId, int32_t> numbers;
    for (const Holder& holder : holders_) {
      const RowSpan rows =
          held_rows(context_.pools().retention(group), holder.state->first_row(group), holder.length,
                    static_cast<int>(sequence_.source().size()), &holder != holders_.data());
      file_.put<int32_t>(rows.begin);
      for (int index = pages_of(rows).begin; index < pages_of(rows).end; ++index) {
        const PageId id = holder.state->tables()[group][index];
        const RowSpan used{std::max(rows.begin - index * kPageRows, 0),
                           std::min(rows.end - index * kPageRows, kPageRows)};
        const auto [entry, is_new] = numbers.try_emplace(id, pages.size());
        if (is_new) pages.push_back({id, used});
        RowSpan& all = pages[entry->second].rows;
        all = {std::min(all.begin, used.begin), std::max(all.end, used.end)};
        file_.put(entry->second);
      }
    }
    for (const Page& page : pages) write_page(group, page);
  }

  void write_page(int group, const Page& page) {
    file_.put<int32_t>(page.rows.begin);
    file_.put<int32_t>(page.rows.end);
    const Capacity& capacity = context_.plan().capacity;
    const std::vector<RowState>& states = context_.model().program.state.rows;
    for (StateId state = 0; state < std::ssize(states); ++state) {
      if (states[state].group != group || state >= context_.model().first_drafting_rows) continue;
      rows_.resize((page.rows.end - page.rows.begin) *
                   stored_row_bytes(states[state], capacity.key_type, capacity.value_type));
      context_.executor().read_rows(state, page.id, page.rows.begin, rows_);
      file_.put_all<std::byte>(rows_);
    }
  }

  void write_blocks(const Holder& holder) {
    const std::vector<BlockState>& blocks = context_.model().program.state.blocks;
    for (BlockId block = 0; holder.length > 0 && block < std::ssize(blocks); ++block) {
      floats_.resize(blocks[block].floats);
      context_.executor().read_block(block, holder.state->slot(), floats_);
      file_.put_all<float>(floats_);
    }
  }

  Context& context_;
  const Sequence& sequence_;
  SummedFile& file_;
  std::vector<Holder> holders_;  // the sequence, then its snapshots, the longest first
  std::vector<std::byte> rows_;
  std::vector<float> floats_;
};

}  // namespace
}  // namespace state_format

const Digest& StateFiles::learn_model() {
  return digest_.get([&] { return model_digest(context_.model(), context_.threads()); });
}

int StateFiles::save(const Sequence& sequence, const std::string& path) {
  AtomicFile file(path);
  write(sequence, file, [](uint64_t /*bytes*/) { return true; });
  file.commit();
  return sequence.size() + static_cast<int>(sequence.source().size());
}

std::optional<StateSummary> StateFiles::write(const Sequence& sequence, AtomicFile& file,
                                              const std::function<bool(uint64_t)>& goes_on) {
  context_.check_sequence(&sequence);
  const Capacity& capacity = context_.plan().capacity;
  const state_format::Header header{
      .key_type = capacity.key_type, .value_type = capacity.value_type, .model = learn_model()};
  state_format::SummedFile summed(file, goes_on);
  state_format::Writer writer(context_, sequence, summed);
  try {
    summed.put(header);
    writer.write();
    summed.finish();
  } catch (const state_format::GivenUp&) {
    return std::nullopt;
  }
  return writer.summary();
}

}  // namespace suri
