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

std::vector<float> Scope::floats(const std::string& name, int64_t count) const {
  const Tensor values = tensor(name, Shape(4, kAnySize));
  if (values.elements() != count)
    throw FormatError("tensor {} has {} values, expected {}", quote(values.name), values.elements(), count);
  return values.to_floats();
}

Value Scope::constant(std::span<const float> values) const {
  return graph().add(op::Constant{
      graph().add_weight(tensor_from_floats(prefix_ + "constant", {std::ssize(values)}, values))});
}

void Scope::skip(const std::string& start) const {
  model_->weights_.skip(prefix_ + start);
  model_->model_.skipped.push_back(prefix_ + start);
}

Value Scope::norm(std::string_view name, Value x, op::Norm norm) const {
  if (norm.size == 0) norm.size = x.width();
  // PLaMo's files name some gains without a suffix.
  norm.gain = weight(fmt::format("{}{}", name, has_tensor(std::string(name)) ? "" : ".weight"), {norm.size});
  norm.bias = bias(name, norm.size);
  return graph().add(norm, {x});
}

Value Scope::rms_norm(std::string_view name, Value x, int size) const {
  return norm(name, x, {op::Norm::Kind::kRms, size, settings().number("attention.layer_norm_rms_epsilon")});
}

Value Scope::plain_rms_norm(Value x, int size) const {
  return graph().add(op::Norm{.size = size > 0 ? size : x.width(),
                              .epsilon = settings().number("attention.layer_norm_rms_epsilon")},
                     {x});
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

bool Layer::is_in_pattern(std::string_view key, int usual_n) const {
  if (settings().integers(key) != nullptr) return settings().count_or_zero(key, index_) != 0;
  const int n = settings().find<int64_t>(key) ? settings().count_or_zero(key) : usual_n;
  return n == 0 || (index_ + 1) % n != 0;
}

}  // namespace suri
