#include "backends/remote/stage_messages.h"

#include <utility>

namespace suri::remote {
namespace {

void change_fields(auto& message, auto& change) {
  message(change.weight, change.part, change.gains, change.down, change.up);
}

// Of an array that has as much for each of the step's tokens, or is empty.
template <class T>
std::span<const T> part_for(std::span<const T> values, RowSpan tokens, int all) {
  const size_t each = values.size() / all;
  return values.subspan(tokens.begin * each, (tokens.end - tokens.begin) * each);
}

}  // namespace

void write_adapter(MessageWriter& message, const AdapterWeights& weights) {
  for (const auto* changes : {&weights.products, &weights.tables}) {
    message(changes->size());
    for (const LowRankChange& change : *changes) change_fields(message, change);
  }
  message(weights.directions.size());
  for (const auto& [layer, direction] : weights.directions) message(layer, direction);
}

AdapterWeights read_adapter(MessageReader& message) {
  AdapterWeights weights;
  for (auto* changes : {&weights.products, &weights.tables}) {
    for (auto left = message.next<size_t>(); left > 0; --left)
      change_fields(message, changes->emplace_back());
  }
  for (auto left = message.next<size_t>(); left > 0; --left) message(weights.directions[message.next<int>()]);
  return weights;
}

void HeldStep::write(MessageWriter& message, const Step& step, RowSpan tokens,
                     const std::function<uint64_t(const LoadedAdapter*)>& number_of) {
  const auto part = [&](auto values) { return part_for(values, tokens, step.size()); };
  std::vector<int> outputs;
  for (const int token : step.outputs) {
    if (token >= tokens.begin && token < tokens.end) outputs.push_back(token - tokens.begin);
  }
  message(step.pass, part(step.tokens), step.tokens.empty() ? part(step.embeddings) : step.embeddings,
          step.embedding_width, part(step.hidden), part(step.positions), part(step.segments), outputs);
  const std::span<const Range> ranges(&step.range_of(tokens.begin), &step.range_of(tokens.end - 1) + 1);
  message(ranges.size());
  for (const Range& range : ranges) {
    const int first = std::max(range.first, tokens.begin);
    message(first - tokens.begin, std::min(range.first + range.count, tokens.end) - first,
            range.cache_index + first - range.first, range.bidirectional, range.slot, range.source_rows,
            range.pages, range.adapters.size());
    for (const auto& [adapter, scale] : range.adapters) message(number_of(adapter), scale);
  }
}

HeldStep::HeldStep(MessageReader& message, const Adapters& adapter_of) {
  message(step.pass, tokens_, embeddings_, step.embedding_width, hidden_, positions_, segments_, outputs_);
  ranges_.resize(message.next<size_t>());
  for (Range& range : ranges_) {
    message(range.first, range.count, range.cache_index, range.bidirectional, range.slot, range.source_rows,
            pages_.emplace_back());
    range.pages = pages_.back();
    range.adapters = adapters_.emplace_back(message.next<size_t>());
    for (ScaledAdapter& use : adapters_.back())
      use = {adapter_of(message.next<uint64_t>()), message.next<float>()};
  }
  step.tokens = tokens_;
  step.embeddings = embeddings_;
  step.hidden = hidden_;
  step.positions = positions_;
  step.segments = segments_;
  step.ranges = ranges_;
  step.outputs = outputs_;
}

size_t LegRunner::next_leg(const Step& step, size_t leg) const {
  while (leg < legs(step).size() && step.outputs.empty() && legs(step)[leg].serves_only_outputs) ++leg;
  return leg;
}

void LegRunner::take_values(const Step& step, size_t from, size_t to, std::span<float> output) {
  const Leg& source = legs(step)[from];
  MessageReader message = messenger_.receive(source.device, kFirstLegTag + static_cast<int>(to));
  if (to == legs(step).size()) return message(output);
  for (const op::Receive& value : source.carried) {
    std::span<float> rows(&exchange_[value.first], static_cast<size_t>(value.width) * step.size());
    message(rows);
  }
}

void LegRunner::pass_values(const Step& step, size_t from, std::span<const float> output) {
  const size_t to = next_leg(step, from + 1);
  const bool is_last = to == legs(step).size();
  if (is_last && messenger_.rank() == 0) return;
  MessageWriter message;
  if (is_last) message(output);
  for (size_t index = 0; !is_last && index < legs(step)[from].carried.size(); ++index) {
    const op::Receive& value = legs(step)[from].carried[index];
    message(std::span(&exchange_[value.first], static_cast<size_t>(value.width) * step.size()));
  }
  messenger_.send(is_last ? 0 : legs(step)[to].device, kFirstLegTag + static_cast<int>(to), message.take());
}

void LegRunner::run(const Step& step, size_t first, size_t end, std::span<float> output) {
  const std::vector<Leg>& all = legs(step);
  if (messenger_.rank() != 0) {
    const Leg& last = all.back();
    output_.resize(last.device == messenger_.rank()
                       ? step.outputs.size() * program_.parts[last.device].passes.at(last.pass).output_width()
                       : 0);
    output = output_;
  }
  Step own = step;
  own.exchange = exchange_;
  std::optional<size_t> before;
  for (size_t leg = next_leg(step, 0); leg < std::min(end, all.size());
       before = std::exchange(leg, next_leg(step, leg + 1))) {
    if (leg < first || all[leg].device != messenger_.rank()) continue;
    if (before) take_values(step, *before, leg, {});
    own.pass = all[leg].pass;
    own_->run(own, output);
    pass_values(step, leg, output);
  }
  if (messenger_.rank() == 0 && end > all.size() && before && all[*before].device != 0)
    take_values(step, *before, all.size(), output);
}

}  // namespace suri::remote
