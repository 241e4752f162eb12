// Rank 0's side of a pipeline.
#include <atomic>
#include <list>

#include "backends/remote/pipeline.h"
#include "backends/remote/stage_messages.h"
#include "backends/split/split_executor.h"

namespace suri {
namespace remote {
namespace {

// Each chunk reads all the weights again, which fewer tokens than this would not pay for.
constexpr int kLeastChunkTokens = 16;

uint64_t new_number() {
  static std::atomic<uint64_t> last = 0;
  return ++last;
}

void tell_others(Messenger& messenger, const Message& order) {
  for (int rank = 1; rank < messenger.size(); ++rank) messenger.send(rank, kOrderTag, order);
}

// Has the other ranks forget something when it goes.
class RemoteClaim {
 public:
  RemoteClaim(std::shared_ptr<Messenger> messenger, Message order)
      : messenger_(std::move(messenger)), order_(std::move(order)) {}
  RemoteClaim(const RemoteClaim&) = delete;
  RemoteClaim& operator=(const RemoteClaim&) = delete;
  ~RemoteClaim() {
    try {
      tell_others(*messenger_, order_);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): it then only takes their memory
    }
  }

 private:
  std::shared_ptr<Messenger> messenger_;
  Message order_;
};

struct PipelineAdapter final : LoadedAdapter {
  PipelineAdapter(std::shared_ptr<Messenger> messenger, uint64_t executor)
      : claim(std::move(messenger), message_of(Order::kDropAdapter, executor, number)) {}

  uint64_t number = new_number();
  RemoteClaim claim;
  std::unique_ptr<LoadedAdapter> own;
};

class PipelineExecutor final : public Executor {
 public:
  PipelineExecutor(const PipelineOptions& pipeline, const Backend& backend, const Program& program,
                   const Placement& placement, const Capacity& capacity, const WeightOptions& options)
      : messenger_(pipeline.messenger),
        whole_(program),
        program_(program, placement, messenger_->size(), capacity.tokens),
        claim_(messenger_, message_of(Order::kUnload, number_)) {
    MessageWriter order;
    order(Order::kLoad, number_, pipeline.model, placement.layers, placement.cuts_after_mixers);
    capacity_fields(order, capacity);
    weight_option_fields(order, options);
    tell_others(*messenger_, order.take());
    std::exception_ptr failure;
    try {
      own_ = backend.load(program_.parts[0], capacity, options);
    } catch (...) {
      failure = std::current_exception();
    }
    // Each reply is taken, so that none is left for a later load.
    for (int rank = 1; rank < messenger_->size(); ++rank) {
      const auto refusal = messenger_->receive(rank, kReplyTag).next<std::string>();
      if (!refusal.empty() && !failure)
        failure = std::make_exception_ptr(Error("rank {}: {}", rank, refusal));
    }
    if (failure) std::rethrow_exception(failure);
    runner_.emplace(*messenger_, program_, own_.get());
  }

  ~PipelineExecutor() override {
    try {
      keep_in_flight(0);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the job is ending
    }
  }

  // A step without output stays under way while the next ones start. One with output is cut into chunks.
  void run(const Step& step, std::span<float> output) override {
    const int chunks =
        step.outputs.empty() ? 1 : std::clamp(step.size() / kLeastChunkTokens, 1, messenger_->size());
    const size_t width = whole_.passes.at(step.pass).output_width();
    try {
      for (int first = 0; first < step.size();) {
        int end = std::min(first + divide_up(step.size(), chunks), step.size());
        if (const Range& last = step.range_of(end - 1); last.bidirectional) end = last.first + last.count;
        keep_in_flight(messenger_->size());
        output = output.subspan(start_chunk(step, {first, end}, output, width));
        first = end;
      }
      if (!step.outputs.empty() || comes_back(in_flight_.back().held.step)) keep_in_flight(0);
    } catch (const std::exception& error) {
      // The others have been told of the step, and would take the next one's values for its own.
      messenger_->give_up(error.what());
      in_flight_.clear();
      throw;
    }
  }

  void wait() override { keep_in_flight(0); }

  std::unique_ptr<LoadedAdapter> load_adapter(AdapterWeights weights) const override {
    auto adapter = std::make_unique<PipelineAdapter>(messenger_, number_);
    adapter->own = own_->load_adapter(adapter_for(program_.parts[0], weights));
    for (int rank = 1; rank < messenger_->size(); ++rank) {
      MessageWriter order;
      write_adapter(order(Order::kLoadAdapter, number_, adapter->number),
                    adapter_for(program_.parts[rank], weights));
      messenger_->send(rank, kOrderTag, order.take());
    }
    return adapter;
  }

  void set_profile(Profile* profile) override { own_->set_profile(profile); }

  void copy_page(int group, PageId from, PageId to) override {
    tell_others(*messenger_, message_of(Order::kCopyPage, number_, group, from, to));
    own_->copy_page(group, from, to);
  }

  void copy_slot(SlotId from, SlotId to) override {
    tell_others(*messenger_, message_of(Order::kCopySlot, number_, from, to));
    own_->copy_slot(from, to);
  }

  void read_rows(StateId state, PageId page, int first, std::span<std::byte> rows) override {
    const int rank = program_.homes.rows[state];
    rank == 0 ? own_->read_rows(state, page, first, rows)
              : ask(rank, message_of(Order::kReadRows, number_, state, page, first, rows.size()))(rows);
  }

  void write_rows(StateId state, PageId page, int first, std::span<const std::byte> rows) override {
    const int rank = program_.homes.rows[state];
    rank == 0
        ? own_->write_rows(state, page, first, rows)
        : messenger_->send(rank, kOrderTag, message_of(Order::kWriteRows, number_, state, page, first, rows));
  }

  void read_block(BlockId block, SlotId slot, std::span<float> values) override {
    const int rank = program_.homes.blocks[block];
    rank == 0 ? own_->read_block(block, slot, values)
              : ask(rank, message_of(Order::kReadBlock, number_, block, slot, values.size()))(values);
  }

  void write_block(BlockId block, SlotId slot, std::span<const float> values) override {
    const int rank = program_.homes.blocks[block];
    rank == 0
        ? own_->write_block(block, slot, values)
        : messenger_->send(rank, kOrderTag, message_of(Order::kWriteBlock, number_, block, slot, values));
  }

 private:
  struct Chunk {
    Chunk(MessageReader& message, const HeldStep::Adapters& adapter_of) : held(message, adapter_of) {}

    HeldStep held;
    std::span<float> output;
  };

  MessageReader ask(int rank, Message order) {
    messenger_->send(rank, kOrderTag, std::move(order));
    return messenger_->receive(rank, kReplyTag);
  }

  // Whether this rank has a leg besides the first, which must then run while the step's arguments last.
  bool comes_back(const Step& step) const {
    const std::vector<Leg>& legs = program_.legs.at(step.pass);
    for (size_t leg = runner_->next_leg(step, 1); leg < legs.size(); leg = runner_->next_leg(step, leg + 1)) {
      if (legs[leg].device == 0) return true;
    }
    return false;
  }

  // Returns the floats of output that it takes.
  size_t start_chunk(const Step& step, RowSpan tokens, std::span<float> output, size_t width) {
    std::map<uint64_t, const LoadedAdapter*> own_adapters;
    MessageWriter writer;
    HeldStep::write(writer(Order::kStep, number_), step, tokens, [&](const LoadedAdapter* adapter) {
      const auto& shared = static_cast<const PipelineAdapter&>(*adapter);
      own_adapters[shared.number] = shared.own.get();
      return shared.number;
    });
    Message order = writer.take();
    tell_others(*messenger_, order);
    MessageReader reader(std::move(order));
    reader.next<Order>();
    reader.next<uint64_t>();
    Chunk& chunk = in_flight_.emplace_back(reader, [&](uint64_t number) { return own_adapters.at(number); });
    chunk.output = output.first(chunk.held.step.outputs.size() * width);
    runner_->run(chunk.held.step, 0, 1, chunk.output);
    return chunk.output.size();
  }

  void keep_in_flight(size_t most) {
    while (in_flight_.size() > most) {
      std::list<Chunk> oldest;
      oldest.splice(oldest.end(), in_flight_, in_flight_.begin());
      runner_->run(oldest.front().held.step, 1, SIZE_MAX, oldest.front().output);
    }
  }

  std::shared_ptr<Messenger> messenger_;
  const Program& whole_;
  SplitProgram program_;
  uint64_t number_ = new_number();
  RemoteClaim claim_;
  std::unique_ptr<Executor> own_;
  std::optional<LegRunner> runner_;
  std::list<Chunk> in_flight_;
};

}  // namespace
}  // namespace remote

std::unique_ptr<Executor> load_pipeline(const PipelineOptions& pipeline, const Backend& backend,
                                        const Program& program, const Placement& placement,
                                        const Capacity& capacity, const WeightOptions& options) {
  return std::make_unique<remote::PipelineExecutor>(pipeline, backend, program, placement, capacity, options);
}

void dismiss_ranks(Messenger& messenger) { remote::tell_others(messenger, message_of(remote::Order::kEnd)); }

}  // namespace suri
