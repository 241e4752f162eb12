#include "models/blocks/experts.h"

#include "base/error.h"
#include "formats/tensor_views.h"
#include "models/blocks/feed_forward.h"

namespace suri {
namespace {

op::Route read_route(const Layer& layer, int experts, const ExpertsOptions& options) {
  const Settings& settings = layer.settings();
  op::Route route{.gating = options.gating,
                  .used = layer.count("expert_used_count"),
                  .bias = layer.bias("exp_probs_b", experts),
                  .groups = std::max(settings.count_or_zero("expert_group_count"), 1),
                  .normalise = settings.flag("expert_weights_norm", options.normalise)};
  if (layer.has_tensor("ffn_down_exps.scale")) route.factors = layer.weight("ffn_down_exps.scale", {experts});
  if (route.groups > 1) route.groups_used = layer.count("expert_group_used_count");
  if (const float scale = settings.number("expert_weights_scale", 0); scale != 0) route.scale = scale;
  const int gating = settings.count_or_zero("expert_gating_func");
  if (gating > 2)
    throw UnsupportedError("{} = {} is not supported", settings.full_key("expert_gating_func"), gating);
  if (gating > 0) route.gating = gating == 1 ? op::Route::Gating::kSoftmax : op::Route::Gating::kSigmoid;
  // DeepSeek-V2, the one family with groups and a softmax, goes by a group's best expert alone.
  if (route.gating == op::Route::Gating::kSoftmax) route.group_members = 1;
  return route;
}

// One tensor for all the experts; files from before 2024 have one for each.
Tensor expert_matrices(const Layer& layer, std::string_view name, const Shape& shape) {
  if (!layer.has(fmt::format("{}.0", name)))
    return layer.tensor(fmt::format("{}_exps.weight", name), shape, Precision::kAny);
  std::vector<Tensor> parts;
  while (std::ssize(parts) < shape[2]) {
    parts.push_back(
        layer.tensor(fmt::format("{}.{}.weight", name, parts.size()), {shape[0], shape[1]}, Precision::kAny));
  }
  return stack(parts);
}

// The first or the second half of each expert's rows.
Tensor half_of_each(const Tensor& fused, int half) {
  const int64_t rows = fused.shape[1] / 2;
  const auto source_row = [rows, half](int64_t row) { return row + (row / rows + half) * rows; };
  return reshape(select_rows(fused, fused.rows() / 2, source_row), {fused.shape[0], rows, fused.shape[2]});
}

}  // namespace

Value route(const Layer& layer, Value x, const ExpertsOptions& options) {
  const int experts = layer.count("expert_count");
  if (experts > kMaxExperts) {
    throw LimitError("{} is {}, over the limit of {}", layer.settings().full_key("expert_count"), experts,
                     kMaxExperts);
  }
  const Value logits = layer.linear("ffn_gate_inp", x, experts, Precision::kFull);
  return layer.graph().add(read_route(layer, experts, options), {logits});
}

Value experts_or_dense(const Layer& layer, Value x, const ExpertsOptions& options) {
  if (!has_experts(layer)) return gated_ffn(layer, x, options.function);
  const Value routed = routed_experts(layer, x, options);
  return layer.has("ffn_up_shexp") ? routed + shared_expert(layer, x, options.function) : routed;
}

Value run_experts(const Layer& layer, Value x, Value routing, const ExpertsOptions& options) {
  ProgramBuilder& graph = layer.graph();
  const int experts = layer.count("expert_count");
  const int declared = layer.settings().count_or_zero("expert_feed_forward_length", layer.index());
  const Tensor down =
      expert_matrices(layer, "ffn_down", {declared > 0 ? declared : kAnySize, x.width(), experts});
  const int64_t width = down.columns();
  const auto bias = [&](const std::string& name, int64_t size) {
    return layer.has_tensor(name) ? layer.weight(name, {size, experts}) : kAbsent;
  };
  op::Experts op{.down = graph.add_weight(down),
                 .function = options.function,
                 .gate_bias = bias("ffn_gate_exps.bias", width),
                 .up_bias = bias("ffn_up_exps.bias", width),
                 .down_bias = bias("ffn_down_exps.bias", x.width()),
                 .weighs_input = options.weighs_input};
  if (layer.has("ffn_gate_up_exps")) {
    const Tensor fused =
        layer.tensor("ffn_gate_up_exps.weight", {x.width(), 2 * width, experts}, Precision::kAny);
    op.gate = graph.add_weight(half_of_each(fused, 0));
    op.up = graph.add_weight(half_of_each(fused, 1));
  } else {
    if (layer.has("ffn_gate_exps") || layer.has("ffn_gate.0"))
      op.gate = graph.add_weight(expert_matrices(layer, "ffn_gate", {x.width(), width, experts}));
    op.up = graph.add_weight(expert_matrices(layer, "ffn_up", {x.width(), width, experts}));
  }
  return graph.add(op, {x, routing});
}

}  // namespace suri
