// The side of a pipeline of each rank but 0.
#include "backends/remote/pipeline.h"
#include "backends/remote/stage_messages.h"

namespace suri {
namespace remote {
namespace {

class Stage {
 public:
  Stage(Messenger& messenger, StageSource source, const Placement& placement, const Capacity& capacity,
        const WeightOptions& options)
      : messenger_(messenger),
        source_(std::move(source)),
        program_(*source_.program, placement, messenger.size(), capacity.tokens),
        executor_(source_.backend->load(program_.parts[messenger.rank()], capacity, options)),
        runner_(messenger, program_, executor_.get()) {}

  void obey(Order order, MessageReader& message) {
    if (order == Order::kStep) {
      const HeldStep held(message, [&](uint64_t number) { return adapters_.at(number).get(); });
      runner_.run(held.step, 0, SIZE_MAX);
    } else if (order == Order::kLoadAdapter) {
      const auto number = message.next<uint64_t>();
      adapters_[number] = executor_->load_adapter(read_adapter(message));
    } else if (order == Order::kDropAdapter) {
      adapters_.erase(message.next<uint64_t>());
    } else {
      move_state(order, message);
    }
  }

 private:
  void move_state(Order order, MessageReader& message) {
    const auto first = message.next<int>();
    const auto second = message.next<int>();
    if (order == Order::kCopySlot) {
      executor_->copy_slot(first, second);
    } else if (order == Order::kCopyPage) {
      executor_->copy_page(first, second, message.next<PageId>());
    } else if (order == Order::kWriteBlock) {
      executor_->write_block(first, second, message.next<std::vector<float>>());
    } else if (order == Order::kReadBlock) {
      std::vector<float> values(message.next<size_t>());
      executor_->read_block(first, second, values);
      messenger_.send(0, kReplyTag, message_of(values));
    } else if (const auto row = message.next<int>(); order == Order::kWriteRows) {
      executor_->write_rows(first, second, row, message.next<Message>());
    } else {
      Message rows(message.next<size_t>());
      executor_->read_rows(first, second, row, rows);
      messenger_.send(0, kReplyTag, message_of(rows));
    }
  }

  Messenger& messenger_;
  StageSource source_;
  SplitProgram program_;
  std::unique_ptr<Executor> executor_;
  LegRunner runner_;
  std::map<uint64_t, std::unique_ptr<LoadedAdapter>> adapters_;
};

}  // namespace
}  // namespace remote

void serve_stages(Messenger& messenger, const std::function<StageSource(MessageReader model)>& open) {
  using remote::Order;
  std::map<uint64_t, remote::Stage> stages;
  const auto load = [&](uint64_t number, MessageReader& message) -> std::string {
    Message model;
    Placement placement;
    Capacity capacity;
    WeightOptions options;
    message(model, placement.layers, placement.cuts_after_mixers);
    remote::capacity_fields(message, capacity);
    remote::weight_option_fields(message, options);
    try {
      stages.try_emplace(number, messenger, open(MessageReader(std::move(model))), placement, capacity,
                         options);
      return "";
    } catch (const std::exception& error) {
      return error.what();
    }
  };
  while (true) {
    MessageReader message = messenger.receive(0, remote::kOrderTag);
    const auto order = message.next<Order>();
    if (order == Order::kEnd) return;
    const auto number = message.next<uint64_t>();
    if (order == Order::kLoad) {
      messenger.send(0, remote::kReplyTag, message_of(load(number, message)));
    } else if (order == Order::kUnload) {
      stages.erase(number);
    } else if (const auto stage = stages.find(number); stage != stages.end()) {  // an adapter may outlive it
      stage->second.obey(order, message);
    }
  }
}

}  // namespace suri
