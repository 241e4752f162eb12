// Contexts and their sequences.
#include <deque>

#include "capi/adapter.h"
#include "capi/loading.h"
#include "engine/edits.h"
#include "engine/state_file.h"

using namespace suri;
using namespace suri::capi;

struct suri_context final : Handle {
  suri_context(suri_model& model, const suri_load_options* options)
      : Handle(Threads::kShared),
        loading(model, options, Loading::For::kOwnLoop),
        settings(loading.context_options()),
        context(loading.model, settings),
        files(context),
        info(loading.finish(context, settings)) {}

  const Loading loading;
  const ContextOptions settings;
  std::mutex mutex;  // for the context and all its sequences
  Context context;
  StateFiles files;
  const std::string info;
  const std::shared_ptr<AdapterShelf> adapters = std::make_shared<AdapterShelf>();
};

struct suri_sequence final : Handle {
  // The context must be locked.
  suri_sequence(suri_context& given, Sequence content)
      : Handle(Threads::kShared), owner(given), value(std::make_unique<Sequence>(std::move(content))) {}

  ~suri_sequence() override {
    const std::lock_guard lock(owner->mutex);
    value.reset();
  }

  const Ref<suri_context> owner;
  std::unique_ptr<Sequence> value;
};

namespace {

template <class Work>
auto with_sequence(suri_sequence* sequence, Work work) {
  const std::lock_guard lock(required(sequence, "sequence").owner->mutex);
  return work(*sequence->value);
}

// `edit(context, sequence, rows)`
template <class Change>
suri_status edit_rows(suri_sequence* sequence, size_t first, size_t end, Change change) {
  return guarded([&] {
    with_sequence(sequence, [&](Sequence& value) {
      if (first > end || end > value.tokens().size())
        throw ArgumentError("the range {} to {} is not within a sequence of {} tokens", first, end,
                            value.size());
      change(sequence->owner->context, value, RowSpan{static_cast<int>(first), static_cast<int>(end)});
    });
  });
}

PassId pass_of(suri_output output) {
  constexpr PassId kPasses[] = {PassId::kLogits, PassId::kHidden, PassId::kScore, PassId::kSource};
  const auto index = static_cast<size_t>(output);
  if (index >= std::size(kPasses)) throw UnsupportedError("output: the kind {} is not known", index);
  return kPasses[index];
}

// The caller's structs may be of another size than ours. The inputs point into `mixes`.
std::vector<Input> read_inputs(const suri_input* inputs, size_t count, const suri_context* context,
                               std::deque<AdapterMix>& mixes) {
  required_span(inputs, count, "inputs");
  const AdapterMix* usual = &mixes.emplace_back(context->adapters->defaults());
  std::vector<Input> read;
  for (const auto* next = reinterpret_cast<const char*>(inputs); read.size() < count; next += inputs->size) {
    const suri_input input = read_struct(reinterpret_cast<const suri_input*>(next), "inputs");
    const size_t index = read.size();
    if (input.size != inputs->size)
      throw ArgumentError("inputs[{}].size: it differs from the first one", index);
    if (input.sequence == nullptr || &*input.sequence->owner != context)
      throw ArgumentError("inputs[{}].sequence: it is not one of this context", index);
    const std::span tokens = required_span(input.tokens, input.count, "inputs.tokens");
    if (input.first_output > input.count || input.outputs > input.count - input.first_output)
      throw ArgumentError("inputs[{}].outputs: they go past its {} tokens", index, input.count);
    const auto first = input.outputs == 0 ? 0 : static_cast<int>(input.first_output);
    const AdapterMix* mix = usual;
    if (input.adapters != nullptr || input.adapter_count > 0) {
      mix = &mixes.emplace_back(read_adapter_uses(input.adapters, input.adapter_count, *context->adapters,
                                                  fmt::format("inputs[{}].adapters", index)));
    }
    read.push_back({input.sequence->value.get(),
                    tokens,
                    {first, first + static_cast<int>(input.outputs)},
                    {input.positions, input.positions ? input.count : 0},
                    {input.segments, input.segments ? input.count : 0},
                    mix});
  }
  return read;
}

}  // namespace

suri_status suri_context_create(suri_model* model, const suri_load_options* options, suri_context** out) {
  return produce(out, [&] { return new suri_context(required(model, "model"), options); });
}

suri_status suri_context_info(suri_context* context, suri_buffer** out) {
  return produce(out, [&] { return buffer_of(required(context, "context").info); });
}

suri_status suri_context_load_adapter(suri_context* context, const char* path,
                                      const suri_adapter_options* options, suri_adapter** out) {
  return produce(out, [&] {
    const suri_context& owner = required(context, "context");
    return new suri_adapter(owner.context, owner.adapters, path, options);
  });
}

suri_status suri_context_set_adapters(suri_context* context, const suri_adapter_use* uses, size_t count) {
  return guarded([&] {
    AdapterShelf& shelf = *required(context, "context").adapters;
    shelf.set_defaults(read_adapter_uses(uses, count, shelf, "uses"));
  });
}

suri_status suri_output_width(suri_context* context, suri_output output, size_t* width) {
  return guarded(
      [&] { required(width, "width") = required(context, "context").context.output_width(pass_of(output)); });
}

suri_status suri_decode(suri_context* context, const suri_input* inputs, size_t input_count,
                        suri_output output, float* rows, size_t capacity) {
  return guarded([&] {
    const std::lock_guard lock(required(context, "context").mutex);
    std::deque<AdapterMix> mixes;
    const std::vector<Input> read = read_inputs(inputs, input_count, context, mixes);
    const size_t floats = output_rows(read) * context->context.output_width(pass_of(output));
    if (capacity < floats) throw ArgumentError("capacity: the rows take {} floats, not {}", floats, capacity);
    context->context.decode(read, pass_of(output), {floats == 0 ? rows : &required(rows, "rows"), floats});
  });
}

suri_status suri_sequence_create(suri_context* context, suri_sequence** out) {
  return produce(out, [&] {
    const std::lock_guard lock(required(context, "context").mutex);
    return new suri_sequence(*context, context->context.new_sequence());
  });
}

suri_status suri_sequence_fork(suri_sequence* sequence, suri_sequence** out) {
  return produce(out, [&] {
    return with_sequence(sequence,
                         [&](Sequence& value) { return new suri_sequence(*sequence->owner, value); });
  });
}

size_t suri_sequence_length(suri_sequence* sequence) {
  size_t length = 0;
  guarded([&] { length = with_sequence(sequence, std::mem_fn(&Sequence::size)); });
  return length;
}

suri_status suri_sequence_tokens(suri_sequence* sequence, suri_buffer** out) {
  return produce(out, [&] {
    return with_sequence(sequence, [](Sequence& value) { return array_buffer(value.tokens()); });
  });
}

suri_status suri_sequence_positions(suri_sequence* sequence, suri_buffer** out) {
  return produce(out, [&] {
    return with_sequence(sequence, [](Sequence& value) { return array_buffer(value.positions()); });
  });
}

suri_status suri_sequence_truncate(suri_sequence* sequence, size_t length) {
  return edit_rows(sequence, 0, length,
                   [](Context&, Sequence& value, RowSpan kept) { value.truncate(kept.end); });
}

suri_status suri_sequence_rewind(suri_sequence* sequence, size_t length) {
  return guarded([&] {
    with_sequence(sequence, [&](Sequence& value) {
      value.rewind(static_cast<int>(std::min(length, value.tokens().size())));
    });
  });
}

suri_status suri_sequence_snapshot(suri_sequence* sequence) {
  return guarded([&] { with_sequence(sequence, [](Sequence& value) { value.take_snapshot(); }); });
}

suri_status suri_sequence_remove(suri_sequence* sequence, size_t first, size_t end) {
  return edit_rows(sequence, first, end, [](Context& context, Sequence& value, RowSpan rows) {
    remove_tokens(context, value, rows);
  });
}

suri_status suri_sequence_shift(suri_sequence* sequence, size_t first, size_t end, int32_t distance) {
  return edit_rows(sequence, first, end, [&](Context& context, Sequence& value, RowSpan rows) {
    shift_positions(context, value, rows, distance);
  });
}

suri_status suri_sequence_divide(suri_sequence* sequence, size_t first, size_t end, int32_t divisor) {
  return edit_rows(sequence, first, end, [&](Context& context, Sequence& value, RowSpan rows) {
    divide_positions(context, value, rows, divisor);
  });
}

suri_status suri_sequence_save(suri_sequence* sequence, const char* path) {
  return guarded([&] {
    with_sequence(sequence,
                  [&](Sequence& value) { sequence->owner->files.save(value, required_text(path, "path")); });
  });
}

suri_status suri_sequence_load(suri_context* context, const char* path, suri_sequence** out) {
  return produce(out, [&] {
    const std::lock_guard lock(required(context, "context").mutex);
    return new suri_sequence(*context, context->files.load(required_text(path, "path")));
  });
}
