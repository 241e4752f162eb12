#include "models/model_builder.h"

#include <algorithm>
#include <numeric>

#include "base/error.h"
#include "formats/tensor_views.h"

namespace suri {

const Settings& Scope::settings() const { return model_->settings_; }

ProgramBuilder& Scope::graph() const { return model_->graph_; }

bool Scope::has_tensor(const std::string& name) const { return model_->weights_.has(prefix_ + name); }

Tensor Scope::tensor(const std::string& name, const Shape& shape, Precision precision) const {
  return model_->weights_.take(prefix_ + name, shape, precision);
}

WeightId Scope::weight(const std::string& name, const Shape& shape, Precision precision) const {
  return model_->weights_.bind(prefix_ + name, shape, precision);
}

WeightId Scope::bias(std::string_view name, int64_t size) const {
  const std::string full_name = fmt::format("{}.bias", name);
  return has_tensor(full_name) ? weight(full_name, {size}) : kAbsent;
}

Value Scope::norm(std::string_view name, Value x, op::Norm norm) const {
  if (norm.size == 0) norm.size = x.width();
  norm.gain = weight(fmt::format("{}.weight", name), {norm.size});
  norm.bias = bias(name, norm.size);
  return graph().add(norm, {x});
}

Value Scope::rms_norm(std::string_view name, Value x, int size) const {
  return norm(name, x, {op::Norm::Kind::kRms, size, settings().number("attention.layer_norm_rms_epsilon")});
}

Value Scope::layer_norm(std::string_view name, Value x) const {
  return norm(name, x, {op::Norm::Kind::kLayer, 0, settings().number("attention.layer_norm_epsilon")});
}

Value Scope::linear(std::string_view name, Value x, int64_t width, Precision precision) const {
  const WeightId matrix = weight(fmt::format("{}.weight", name), {x.width(), width}, precision);
  return graph().add(op::MatMul{matrix, bias(name, graph().weight(matrix).rows())}, {x});
}

std::vector<Value> Scope::split_linear(std::string_view name, Value x,
                                       const std::vector<int64_t>& widths) const {
  const int64_t total = std::accumulate(widths.begin(), widths.end(), int64_t{0});
  const Tensor matrix = tensor(fmt::format("{}.weight", name), {x.width(), total}, Precision::kAny);
  const std::string bias_name = fmt::format("{}.bias", name);
  const std::vector<float> biases =
      has_tensor(bias_name) ? tensor(bias_name, {total}).to_floats() : std::vector<float>{};
  std::vector<Value> parts;
  int64_t first = 0;
  for (const int64_t width : widths) {
    op::MatMul matmul{graph().add_weight(slice_rows(matrix, first, width))};
    if (!biases.empty()) {
      matmul.bias = graph().add_weight(
          tensor_from_floats(prefix_ + bias_name, {width}, std::span(biases).subspan(first, width)));
    }
    parts.push_back(graph().add(matmul, {x}));
    first += width;
  }
  return parts;
}

Layer::Layer(ModelBuilder& model, const std::string& stack, int index)
    : Scope(model, fmt::format("{}.{}.", stack, index)), index_(index) {}

ModelBuilder::ModelBuilder(const Checkpoint& checkpoint, Settings settings, const ModelOptions& options)
    : Scope(*this, ""),
      settings_(std::move(settings)),
      options_(options),
      weights_(checkpoint, options.quantize, graph_),
      model_{.path = checkpoint.path, .architecture = std::string(settings_.architecture())} {
  if (checkpoint.tensors().empty())
    throw FormatError("the file has no tensors; it may hold only a vocabulary");
  const int64_t context = settings_.find<int64_t>("context_length").value_or(0);
  if (context < 1) throw FormatError("{} is missing or below 1", settings_.full_key("context_length"));
  model_.trained_context = static_cast<int>(std::min<int64_t>(context, kMaxContext));
}

std::vector<Layer> ModelBuilder::layers() {
  const int stored = settings_.count("block_count");
  const int drafting = settings_.count_or_zero("nextn_predict_layers");
  if (stored > kMaxLayers) throw LimitError("{} layers are more than the limit of {}", stored, kMaxLayers);
  if (drafting >= stored) throw FormatError("{} of its {} layers are NextN layers", drafting, stored);
  std::vector<Layer> result;
  result.reserve(stored);
  for (int index = 0; index < stored - drafting; ++index) result.emplace_back(*this, "blk", index);
  for (int index = stored - drafting; index < stored; ++index) weights_.skip(fmt::format("blk.{}.", index));
  return result;
}

Value ModelBuilder::embed(std::string_view name) {
  const WeightId table = weight(fmt::format("{}.weight", name),
                                {settings_.count("embedding_length"), kAnySize}, Precision::kHigh);
  model_.vocabulary = static_cast<int>(graph_.weight(table).rows());
  return graph_.add(op::Embed{table});
}

Value ModelBuilder::embed_positions(std::string_view name) {
  const WeightId table =
      weight(fmt::format("{}.weight", name), {settings_.count("embedding_length"), kAnySize});
  model_.trained_context = std::min(model_.trained_context, static_cast<int>(graph_.weight(table).rows()));
  model_.absolute_positions = true;
  return graph_.add(op::Embed{table, op::Embed::Index::kPosition});
}

void ModelBuilder::note_rope(double length) {
  rotates_ = true;
  model_.trained_context = static_cast<int>(std::clamp<double>(length, model_.trained_context, kMaxContext));
}

void ModelBuilder::logits(Value x) {
  graph_.add_pass(PassId::kHidden, x);
  // A checkpoint saved without its output layer gives hidden states only.
  if (!has("output") && !settings_.flag("tied_output", true)) return;
  const WeightId matrix = weight(has("output") ? "output.weight" : "token_embd.weight",
                                 {x.width(), model_.vocabulary}, Precision::kHigh);
  // The last hidden state has the largest outliers, and no later layer averages its rounding away.
  const op::MatMul output{.matrix = matrix, .bias = bias("output", model_.vocabulary), .fine_input = true};
  graph_.add_pass(PassId::kLogits, graph_.add(output, {x}));
}

Model ModelBuilder::finish() {
  settings_.refuse_unread();
  weights_.refuse_unused();
  if (!rotates_ && options_.rope != RopeOverrides{}) {
    throw ArgumentError("{}: rope settings were given, but this model rotates no positions", model_.path);
  }
  model_.program = graph_.finish();
  model_.parameters = weights_.parameters();
  model_.weight_bytes = weights_.bytes();
  return std::move(model_);
}

}  // namespace suri
