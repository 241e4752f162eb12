#include "engine/context.h"

#include <algorithm>

#include "base/error.h"
#include "base/machine.h"
#include "vision/vision.h"

namespace suri {
namespace {

// The tokens [first, first + count) of an input.
Input piece_of(const Input& input, int first, int count) {
  const auto part = [&](auto values) { return values.empty() ? values : values.subspan(first, count); };
  const auto within = [&](int row) { return std::clamp(row - first, 0, count); };
  return {
      input.sequence,        part(input.tokens),   {within(input.outputs.begin), within(input.outputs.end)},
      part(input.positions), part(input.segments), input.adapters};
}

}  // namespace

size_t output_rows(std::span<const Input> inputs) {
  size_t rows = 0;
  for (const Input& input : inputs) rows += input.outputs.end - input.outputs.begin;
  return rows;
}

Context::Context(const Model& model, const ContextOptions& options, const std::shared_ptr<Backend>& backend)
    : Context(model, options, load_model(model, options, backend)) {}

Context::Context(const Model& model, const ContextOptions& options, LoadedModel loaded)
    : model_(model),
      threads_(thread_count(options)),
      options_(options),
      backend_(std::move(loaded.backend)),
      plan_(std::move(loaded.plan)),
      executor_(std::move(loaded.executor)),
      vision_(options.vision ? std::make_shared<LoadedVision>(options.vision, *backend_, plan_.weights)
                             : nullptr),
      pools_(model.program.state, plan_.capacity.pages, plan_.capacity.slots),
      cached_(pools_) {
  options_.vision = nullptr;  // or it could never be released
}

std::shared_ptr<LoadedVision> Context::vision() const {
  const std::lock_guard lock(vision_mutex_);
  return vision_;
}

void Context::set_vision(std::shared_ptr<const Vision> vision, bool on_cpu) {
  std::shared_ptr<LoadedVision> loaded;
  if (vision) {
    if (const int needed = std::min(unsplit_tokens(*vision), plan_.size); needed > plan_.step_tokens) {
      throw LimitError("the model reads a picture's {} tokens in one step, but the batch size is {}", needed,
                       plan_.step_tokens);
    }
    const std::shared_ptr<Backend> backend =
        on_cpu && !plan_.gpus.empty() ? make_backend(options_) : backend_;
    const MemoryPlan encoder = plan_vision(*vision, *backend);
    if (const size_t bytes = bytes_on_host(encoder.total(), encoder.gpus); bytes > available_memory()) {
      throw LimitError("the encoder of pictures needs {} MiB, but {} MiB of memory are available",
                       bytes >> 20, available_memory() >> 20);
    }
    loaded = std::make_shared<LoadedVision>(std::move(vision), *backend, plan_.weights);
  }
  const std::lock_guard lock(vision_mutex_);
  vision_.swap(loaded);
}

CacheUsage Context::usage() const {
  CacheUsage usage{.recurrent = pools_.slots().in_use() * plan_.slot_bytes};
  for (int group = 0; group < pools_.groups(); ++group) {
    (pools_.retention(group).forgets() ? usage.windows : usage.rows) +=
        pools_.pages(group).in_use() * plan_.page_bytes[group];
  }
  return usage;
}

int Context::output_width(PassId pass) const {
  const auto found = model_.program.passes.find(pass);
  if (found != model_.program.passes.end()) return found->second.output_width();
  const char* missing = pass == PassId::kLogits   ? "no output layer, so it cannot generate text"
                        : pass == PassId::kScore  ? "no classifier, so it cannot rerank"
                        : pass == PassId::kSource ? "no encoder"
                        : pass == PassId::kDraft  ? "no layer that drafts"
                                                  : "no hidden states to give";
  throw UnsupportedError("{}: the model has {}", model_.path, missing);
}

void Context::check_tokens(std::span<const Token> tokens) const {
  for (const Token token : tokens) {
    if (token < 0 || token >= model_.vocabulary) {
      throw ArgumentError("token {} is outside the model's vocabulary of {}", token, model_.vocabulary);
    }
  }
}

void Context::check_sequence(const Sequence* sequence) const {
  if (sequence == nullptr || &sequence->state().pools() != &pools_)
    throw ArgumentError("the sequence is not one of this context");
}

void Context::check_adapters(const AdapterMix& adapters) const {
  for (const AdapterUse& use : adapters.uses()) {
    if (use.adapter->context != this)
      throw ArgumentError("{}: the adapter was loaded for another context", use.adapter->path);
  }
}

void Context::check_input(const Input& input, PassId pass) const {
  check_sequence(input.sequence);
  if (input.adapters != nullptr) check_adapters(*input.adapters);
  const Sequence& sequence = *input.sequence;
  const size_t count = input.tokens.size();
  const size_t length = count + (reads_whole(pass) ? 0 : sequence.size());
  if (length > static_cast<size_t>(max_length()))
    throw LimitError("{} tokens do not fit in the context of {}", length, max_length());
  check_tokens(input.tokens);
  const RowSpan outputs = input.outputs;
  if (outputs.begin < 0 || outputs.begin > outputs.end ||
      outputs.end > (pass == PassId::kSource ? 0 : std::ssize(input.tokens))) {
    throw ArgumentError("the outputs {} to {} are not among the {} tokens", outputs.begin, outputs.end,
                        count);
  }
  if ((!input.positions.empty() && input.positions.size() != count) ||
      (!input.segments.empty() && input.segments.size() != count)) {
    throw ArgumentError("{} tokens have {} positions and {} segment ids", count, input.positions.size(),
                        input.segments.size());
  }
  const int64_t limit = model_.absolute_positions ? model_.trained_context : INT_MAX;
  for (size_t i = 0; i < count; ++i) {
    const int64_t first = reads_whole(pass) ? 0 : sequence.next_position();
    const int64_t position = input.positions.empty() ? first + static_cast<int64_t>(i) : input.positions[i];
    if (position < 0 || position >= limit)
      throw ArgumentError("position {} is not between 0 and {}", position, limit - 1);
  }
  for (const int segment : input.segments) {
    if (segment < 0 || segment >= std::max(model_.segments, 1))
      throw ArgumentError("the model has no segment {}", segment);
  }
  if (pass == PassId::kSource && (sequence.size() > 0 || !sequence.source().empty())) {
    throw ArgumentError("only an empty sequence can be given a source");
  }
  if (!reads_whole(pass) && model_.decoder_start && sequence.source().empty()) {
    throw ArgumentError("the decoder needs a source; give the sequence the encoder's input first");
  }
}

Demand Context::demand(std::span<const Input> inputs, PassId pass) const {
  Demand total;
  for (const Input& input : inputs) {
    const auto count = static_cast<int>(input.tokens.size());
    if (reads_whole(pass)) {
      input.sequence->add_encoder_demand(count, pass == PassId::kSource, total);
    } else if (count > 0) {
      input.sequence->add_demand(input.sequence->appending(count, input.drafts > 0), total);
    }
  }
  return total;
}

// Over several steps, windows and encoders give pages back as they go. What they need is bounded by the most
// that a sequence holds between steps, plus the pages of one step.
void Context::require_room(std::span<const Input> inputs, PassId pass, bool in_one_step) {
  const auto needed = [&] {
    Demand total = demand(inputs, pass);
    for (int group = 0; !in_one_step && group < pools_.groups(); ++group) {
      const Retention& retention = pools_.retention(group);
      if (retention.kind == Retention::Kind::kStep) total.pages[group] = 0;
      if (!retention.forgets()) continue;
      int bound = divide_up(plan_.step_tokens, kPageRows);
      for (const Input& input : inputs) {
        const Holdings& state = input.sequence->state();
        const RowSpan held{state.first_row(group), input.sequence->size()};
        const int owned = held.end == 0 ? 0
                                        : divide_up(held.end, kPageRows) - held.begin / kPageRows -
                                              state.pages_to_claim(group, held);
        bound += window_pages(retention) + 1 - owned;
      }
      total.pages[group] = std::min(total.pages[group], bound);
    }
    return total;
  };
  if (!cached_.make_room(needed)) {
    throw LimitError("the cache is full: it holds {} tokens, in up to {} sequences at once", plan_.size,
                     plan_.parallel);
  }
}

void Context::decode(std::span<const Input> inputs, PassId pass, std::span<float> output) {
  const size_t width = output_width(pass);
  for (size_t i = 0; i < inputs.size(); ++i) {
    check_input(inputs[i], pass);
    const auto same_sequence = [&](const Input& other) { return other.sequence == inputs[i].sequence; };
    if (std::ranges::any_of(inputs.first(i), same_sequence))
      throw ArgumentError("a sequence is twice in one batch");
  }
  if (output.size() < output_rows(inputs) * width) {
    throw ArgumentError("the output holds {} floats, but {} are needed", output.size(),
                        output_rows(inputs) * width);
  }
  require_room(inputs, pass, false);

  int room = plan_.step_tokens;
  pieces_.clear();
  const auto flush = [&] {
    if (pieces_.empty()) return;
    require_room(pieces_, pass, true);
    run_step(pieces_, pass, output);
    output = output.subspan(output_rows(pieces_) * width);
    pieces_.clear();
    room = plan_.step_tokens;
  };
  for (const Input& input : inputs) {
    for (int done = 0, left = static_cast<int>(input.tokens.size()); left > 0;) {
      if (room <= 0 || (reads_whole(pass) && (left > room || pieces_.size() == kEncoderTexts))) flush();
      const int count = reads_whole(pass) ? left : std::min(left, room);
      pieces_.push_back(piece_of(input, done, count));
      done += count;
      left -= count;
      room -= count;
    }
  }
  flush();
  executor_->wait();
}

void Context::add_range(const Input& input, PassId pass) {
  Sequence& sequence = *input.sequence;
  const auto count = static_cast<int>(input.tokens.size());
  const auto first = static_cast<int>(step_.tokens.size());
  const bool whole = reads_whole(pass);
  sequence.read_with(input.adapters != nullptr ? input.adapters->key() : 0);
  if (whole) {
    sequence.prepare_encoder(count, pass == PassId::kSource, *this);
  } else {
    sequence.prepare(sequence.appending(count, input.drafts > 0), *this);
  }
  step_.ranges.push_back(
      {.first = first,
       .count = count,
       .cache_index = whole ? 0 : sequence.size(),
       .bidirectional =
           whole || (input.pictures != nullptr && input.pictures->is_at_whole_tile(sequence.size())),
       .pages = sequence.state().tables(),
       .slot = sequence.state().slot(),
       .source_rows = static_cast<int>(sequence.source().size()),
       .adapters = input.adapters != nullptr ? input.adapters->scaled() : std::span<const ScaledAdapter>()});
  const int32_t start = whole ? 0 : sequence.next_position();
  for (int i = 0; i < count; ++i) {
    step_.tokens.push_back(input.tokens[i]);
    step_.positions.push_back(text_position(input.positions.empty() ? start + i : input.positions[i]));
    step_.segments.push_back(input.segments.empty() ? 0 : input.segments[i]);
  }
  for (int row = input.outputs.begin; row < input.outputs.end; ++row) step_.outputs.push_back(first + row);
  if (input.pictures != nullptr) place_pictures(*input.pictures, step_.ranges.back());
}

// The sequence itself counts a position for each token, so that its state stays one that may be reused.
void Context::place_pictures(const TileReader& pictures, const Range& range) {
  for (int i = 0; i < range.count; ++i) {
    step_.positions[range.first + i] = position_among(pictures.tiles(), range.cache_index + i);
    Token& token = step_.tokens[range.first + i];
    if (!is_image_token(token)) continue;
    const std::span<const float> row = pictures.row(range.cache_index + i);
    if (step_.embeddings.empty()) step_.embedding_width = pictures.width();
    if (step_.embedding_width != pictures.width())
      throw Error("the encoder of pictures changed during the request");
    token = -1 - static_cast<Token>(step_.embeddings.size() / row.size());
    step_.embeddings.insert(step_.embeddings.end(), row.begin(), row.end());
  }
}

bool Context::run_step(std::span<const Input> inputs, PassId pass, std::span<float> output,
                       const std::function<bool()>& is_abandoned) {
  step_.clear();
  try {
    for (const Input& input : inputs) add_range(input, pass);
    Step step = step_.view(pass);
    step.is_abandoned = is_abandoned;
    executor_->run(step, output);
    const bool is_whole = !is_abandoned || !is_abandoned();
    for (const Input& input : inputs) {
      if (!is_whole) {
        input.sequence->abandon_step();
      } else if (reads_whole(pass)) {
        input.sequence->commit_encoder(pass == PassId::kSource ? input.tokens : std::span<const Token>{});
      } else if (input.drafts == 0) {
        input.sequence->commit(input.tokens, input.positions);
      }
    }
    return is_whole;
  } catch (...) {
    // The device failed or memory ran out midway, so their state is unknown.
    for (const Input& input : inputs) *input.sequence = new_sequence();
    throw;
  }
}

}  // namespace suri
