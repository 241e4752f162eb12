#include "capi/loading.h"

#include <nlohmann/json.hpp>

#include "base/log.h"
#include "base/machine.h"
#include "base/range.h"
#include "capi/gpus.h"
#include "engine/devices.h"
#include "protocol/draft_fields.h"
#include "protocol/projector.h"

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

void refuse_for_own_loop(const suri_load_options& given) {
  const std::pair<const char*, const char*> fields[] = {{"cache_folder", given.cache_folder},
                                                        {"draft_model", given.draft_model},
                                                        {"projector", given.projector}};
  for (const auto& [name, value] : fields) {
    if (value != nullptr) throw ArgumentError("{}: only an engine has one", name);
  }
}

SpeculationOptions speculation_of(const suri_model& source, const suri_load_options& given,
                                  Loading::For use) {
  if (use == Loading::For::kOwnLoop) {
    refuse_for_own_loop(given);
    return {.lookup = false, .forced = false, .next_n = false};
  }
  check_range("draft_max", given.draft_max, 0);
  check_range("draft_min", given.draft_min, 0);
  check_range("draft_p_min", given.draft_p_min, 0, 1);
  SpeculationOptions options{
      .key_type = cache_type_of(given.draft_key_type, "draft_key_type"),
      .value_type = cache_type_of(given.draft_value_type, "draft_value_type"),
      .limits = fit_draft_limits(
          {unless_zero(given.draft_max).value_or(DraftLimits{}.most), given.draft_min, given.draft_p_min})};
  const bool has_model = given.draft_model != nullptr;
  if (given.speculation ? choose_draft_sources(given.speculation, "speculation", has_model, options)
                        : has_model)
    options.draft_model = build_draft_model(open_checkpoint(given.draft_model), source.tokenizer);
  if (options.draft_model) options.next_n = false;  // or the layer would be loaded in vain
  return options;
}

ImageAccess image_access_of(const suri_load_options& given) {
  return {given.image_folder ? image_folder_at(given.image_folder, "image_folder") : "", given.any_image_file,
          "the option image_folder"};
}

std::shared_ptr<const Vision> vision_of(const Loading& loading) {
  const suri_load_options& given = loading.options;
  return open_vision({.path = given.projector ? given.projector : "",
                      .uses_own = !given.no_projector,
                      .sizes = {given.image_min_tokens, given.image_max_tokens}},
                     loading.source->checkpoint, loading.model);
}

Model build_for_load(const suri_model& source, const suri_load_options& given, bool drafts) {
  if (!source.outline)
    throw ArgumentError("{}: it was opened for its tokenizer only, so it cannot be loaded",
                        source.checkpoint.path);
  ModelOptions options = source.options;
  options.context = given.context;
  options.drafts = drafts;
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
  Json facts = {{"backend", backend},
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
                  {"vision", plan.vision_bytes},
                  {"draft", plan.draft_bytes},
                  {"total", plan.total_bytes()},
                  {"host", plan.host_bytes()}}}};
  add_gpu_facts(plan, facts);
  return facts;
}

}  // namespace

Loading::Loading(suri_model& opened, const suri_load_options* given, For use)
    : source(opened),
      options(read_struct(given, "options")),
      speculation(speculation_of(opened, options, use)),
      model(build_for_load(opened, options, speculation.next_n)),
      image_access(image_access_of(options)),
      use_(use) {}

ContextOptions Loading::context_options() const {
  check_range("the thread count", options.threads, 0);
  ContextOptions made{.size = options.context,
                      .step_tokens = unless_zero(options.step_tokens).value_or(ContextOptions{}.step_tokens),
                      .parallel = unless_zero(options.parallel).value_or(kUsualParallel),
                      .threads = options.threads,
                      .key_type = cache_type_of(options.key_type, "key_type"),
                      .value_type = cache_type_of(options.value_type, "value_type"),
                      .weights = {.use_file = !options.no_mmap,
                                  .lock = options.lock,
                                  .interleave = options.interleave,
                                  .progress = progress_of(options.on_progress, options.progress_data)},
                      .is_for_own_loop = use_ == For::kOwnLoop,
                      .gpu = gpu_options_of(options),
                      .speculation = speculation,
                      .vision = use_ == For::kEngine ? vision_of(*this) : nullptr};
  if (options.backend != nullptr) made.backend = options.backend;
  return made;
}

std::string Loading::finish(const Context& context, const ContextOptions& used) const {
  if (used.weights.progress) used.weights.progress(1);
  log(LogLevel::kInfo, fmt::format("loaded {} on {}, with a context of {} tokens", quote(model.path),
                                   context.backend_name(), context.plan().size));
  return dump(describe_plan(context.plan(), context.backend_name(), context.threads()));
}

}  // namespace suri::capi

suri_status suri_plan(suri_model* model, const suri_load_options* options, suri_buffer** out) {
  using namespace suri;
  return capi::produce(out, [&] {
    const capi::Loading loading(capi::required(model, "model"), options, capi::Loading::For::kEngine);
    const ContextOptions asked = loading.context_options();
    const std::unique_ptr<Backend> backend = place_model(loading.model, asked);
    const uint64_t available = available_memory();
    const auto [plan, refusal] = forecast_context(loading.model, *backend, asked, available);
    Json facts = capi::describe_plan(plan, backend->name(), thread_count(asked));
    facts.update({{"available", available}, {"fits", !refusal}, {"vision", asked.vision != nullptr}});
    return capi::json_buffer(facts);
  });
}
