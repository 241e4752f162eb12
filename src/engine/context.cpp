#include "engine/context.h"

#include <algorithm>

#include "backends/cpu/cpu_backend.h"
#include "backends/reference/reference_backend.h"
#include "base/error.h"
#include "base/machine.h"
#include "base/thread_pool.h"

namespace suri {
namespace {

std::unique_ptr<Backend> make_backend(const std::string& name, int threads) {
  if (threads > kMaxThreads)
    throw ArgumentError("{} threads are more than the limit of {}", threads, kMaxThreads);
  if (name == "cpu") return make_cpu_backend({.threads = threads});
  if (name == "reference") return make_reference_backend();
  throw ArgumentError("unknown back end {}; use cpu or reference", quote(name));
}

Capacity choose_capacity(const Model& model, const Backend& backend, const ContextOptions& options) {
  if (options.size < 0) throw ArgumentError("the context size cannot be {}", options.size);
  if (options.step_tokens < 1) throw ArgumentError("the batch size cannot be {}", options.step_tokens);
  const auto capacity_for = [&](int size) {
    const int context = std::min(size, model.trained_context);
    return Capacity{.tokens = std::min({options.step_tokens, context, 8192}),
                    .context = context,
                    .pages = std::vector(model.program.state.groups.size(), divide_up(context, kPageRows)),
                    .key_type = options.key_type,
                    .value_type = options.value_type};
  };
  if (options.size > 0) return capacity_for(options.size);
  const uint64_t room = available_memory();
  int size = model.trained_context;
  while (size > 4096 && backend.plan(model.program, capacity_for(size), options.weights).total() > room)
    size /= 2;
  return capacity_for(size);
}

}  // namespace

Sequence::Sequence(Context& context) : context_(context), pages_(context.pools_.size()) {}

void Sequence::truncate(int size) {
  tokens_.resize(std::clamp(size, 0, this->size()));
  for (size_t group = 0; group < pages_.size(); ++group) {
    for (auto& table = pages_[group]; table.size() > divide_up(tokens_.size(), kPageRows); table.pop_back()) {
      context_.pools_[group].release(table.back());
    }
  }
}

Context::Context(const Model& model, const ContextOptions& options)
    : model_(model),
      threads_(options.threads > 0 ? options.threads : default_thread_count()),
      backend_(make_backend(options.backend, threads_)),
      capacity_(choose_capacity(model, *backend_, options)),
      executor_(backend_->load(model.program, capacity_, options.weights)),
      positions_(capacity_.tokens),
      outputs_(capacity_.tokens) {
  for (const int pages : capacity_.pages) pools_.emplace_back(pages);
}

void Context::decode(Sequence& sequence, std::span<const Token> tokens, Outputs outputs,
                     std::span<float> logits) {
  if (!model_.program.passes.contains(PassId::kLogits))
    throw UnsupportedError("{}: the model has no output layer", model_.path);
  const size_t length = sequence.size() + tokens.size();
  if (length > static_cast<size_t>(max_length())) {
    throw LimitError("{} tokens do not fit in the context of {}", length, max_length());
  }
  for (const Token token : tokens) {
    if (token < 0 || token >= model_.vocabulary) {
      throw ArgumentError("token {} is outside the model's vocabulary of {}", token, model_.vocabulary);
    }
  }
  while (!tokens.empty()) {
    const size_t count = std::min<size_t>(tokens.size(), capacity_.tokens);
    const size_t rows =
        outputs == Outputs::kAll ? count : outputs == Outputs::kLast && count == tokens.size();
    run_step(sequence, tokens.first(count), static_cast<int>(rows), logits);
    tokens = tokens.subspan(count);
    logits = logits.subspan(rows * model_.vocabulary);
  }
}

void Context::run_step(Sequence& sequence, std::span<const Token> tokens, int outputs,
                       std::span<float> logits) {
  const auto count = static_cast<int>(tokens.size());
  for (size_t group = 0; group < pools_.size(); ++group) {
    while (std::ssize(sequence.pages_[group]) * kPageRows < sequence.size() + count) {
      sequence.pages_[group].push_back(pools_[group].take());
    }
  }
  for (int i = 0; i < count; ++i) positions_[i] = text_position(sequence.size() + i);
  for (int i = 0; i < outputs; ++i) outputs_[i] = count - outputs + i;
  const Range range{.count = count, .cache_index = sequence.size(), .pages = sequence.pages_};
  executor_->run({.tokens = tokens,
                  .positions = std::span(positions_).first(count),
                  .ranges = {&range, 1},
                  .outputs = std::span(outputs_).first(outputs)},
                 logits);
  sequence.tokens_.insert(sequence.tokens_.end(), tokens.begin(), tokens.end());
}

}  // namespace suri
