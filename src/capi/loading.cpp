#include "capi/loading.h"

#include <nlohmann/json.hpp>

#include "base/log.h"
#include "base/machine.h"
#include "base/range.h"

namespace suri::capi {
namespace {

TensorType cache_type_of(const char* name, std::string_view field) {
  using enum TensorType;
  const std::optional<TensorType> type = name == nullptr ? kF16 : find_type(name);
  if (type == kF32 || type == kF16 || type == kQ8_0 || type == kQ4_0) return *type;
  if (type != kBF16 && type != kQ4_1 && type != kQ5_0 && type != kQ5_1 && type != kIQ4_NL)
    throw ArgumentError("{}: {} is not a cache type; use f16, f32, q8_0 or q4_0", field, quote(name));
  log(LogLevel::kWarning, fmt::format("{}: the cache has no type {}, so it uses {}", field, name,
                                      type == kBF16 ? "f32" : "q8_0"));
  return type == kBF16 ? kF32 : kQ8_0;
}

template <class T>
std::optional<T> unless_zero(T value) {
  return value == 0 ? std::nullopt : std::optional(value);
}

Model build_for_load(const suri_model& source, const suri_load_options& given) {
  if (!source.outline)
    throw ArgumentError("{}: it was opened for its tokenizer only, so it cannot be loaded",
                        source.checkpoint.path);
  ModelOptions options = source.options;
  options.context = given.context;
  options.rope = {
      .base = unless_zero(given.rope_base),
      .factor = unless_zero(given.rope_factor),
      .original_context = unless_zero(given.yarn_original_context),
      .yarn_extrapolation = given.yarn_extrapolation < 0 ? 0 : unless_zero(given.yarn_extrapolation),
      .yarn_attention = unless_zero(given.yarn_attention),
      .yarn_beta_fast = unless_zero(given.yarn_beta_fast),
      .yarn_beta_slow = unless_zero(given.yarn_beta_slow)};
  if (given.rope_scaling != nullptr) options.rope.scaling = given.rope_scaling;
  check_range("YaRN's extrapolation", given.yarn_extrapolation, std::numeric_limits<float>::lowest());
  return build_model(source.checkpoint, options);
}

Json describe_plan(const ContextPlan& plan, const std::string& backend, int threads) {
  return {{"backend", backend},
          {"threads", threads},
          {"context", plan.size},
          {"max_length", plan.capacity.context},
          {"parallel", plan.parallel},
          {"step_tokens", plan.step_tokens},
          {"bytes",
           {{"weights", plan.weight_bytes},
            {"in_file", plan.streamed_bytes},
            {"cache", plan.cache_bytes},
            {"snapshots", plan.snapshot_bytes},
            {"scratch", plan.scratch_bytes},
            {"total", plan.total_bytes()}}}};
}

}  // namespace

Loading::Loading(suri_model& opened, const suri_load_options* given)
    : source(opened), options(read_struct(given, "options")), model(build_for_load(opened, options)) {
  check_range("the thread count", options.threads, 0);
  context_options = {.size = options.context,
                     .step_tokens = unless_zero(options.step_tokens).value_or(ContextOptions{}.step_tokens),
                     .parallel = unless_zero(options.parallel).value_or(kUsualParallel),
                     .threads = options.threads,
                     .key_type = cache_type_of(options.key_type, "key_type"),
                     .value_type = cache_type_of(options.value_type, "value_type"),
                     .weights = {.use_file = !options.no_mmap,
                                 .lock = options.lock,
                                 .interleave = options.interleave,
                                 .progress = progress_of(options.on_progress, options.progress_data)}};
  if (options.backend != nullptr) context_options.backend = options.backend;
}

std::string Loading::finish(const Context& context) const {
  if (context_options.weights.progress) context_options.weights.progress(1);
  log(LogLevel::kInfo, fmt::format("loaded {} on {}, with a context of {} tokens", quote(model.path),
                                   context.backend_name(), context.plan().size));
  return dump(describe_plan(context.plan(), context.backend_name(), context.threads()));
}

}  // namespace suri::capi

suri_status suri_plan(suri_model* model, const suri_load_options* options, suri_buffer** out) {
  using namespace suri;
  return capi::produce(out, [&] {
    const capi::Loading loading(capi::required(model, "model"), options);
    const std::unique_ptr<Backend> backend = make_backend(loading.context_options);
    const uint64_t available = available_memory();
    const auto [plan, refusal] =
        forecast_context(loading.model, *backend, loading.context_options, available);
    Json facts = capi::describe_plan(plan, backend->name(), thread_count(loading.context_options));
    facts.update({{"available", available}, {"fits", !refusal}});
    return capi::json_buffer(facts);
  });
}
