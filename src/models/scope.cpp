#include <numeric>

#include "base/error.h"
#include "formats/tensor_views.h"
#include "models/model_builder.h"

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

Value Scope::picked_linear(std::string_view name, Value x, int64_t total, int64_t width,
                           const std::function<int64_t(int64_t)>& source_row) const {
  const Tensor matrix = tensor(fmt::format("{}.weight", name), {x.width(), total}, Precision::kAny);
  op::MatMul matmul{graph().add_weight(select_rows(matrix, width, source_row))};
  if (const std::string bias_name = fmt::format("{}.bias", name); has_tensor(bias_name)) {
    const std::vector<float> all = tensor(bias_name, {total}).to_floats();
    std::vector<float> picked(width);
    for (int64_t row = 0; row < width; ++row) picked[row] = all[source_row(row)];
    matmul.bias = graph().add_weight(tensor_from_floats(prefix_ + bias_name, {width}, picked));
  }
  return graph().add(matmul, {x});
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

}  // namespace suri
