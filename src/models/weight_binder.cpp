#include "models/weight_binder.h"

#include "base/error.h"
#include "formats/tensor_views.h"
#include "graph/op_width.h"

namespace suri {
namespace {

// GGUF files may drop or add axes of size 1 at the end.
Shape with_rank(Shape shape, size_t rank) {
  while (shape.size() > rank && shape.back() == 1) shape.pop_back();
  if (shape.size() < rank) shape.resize(rank, 1);
  return shape;
}

}  // namespace

WeightBinder::WeightBinder(const Checkpoint& checkpoint, const std::optional<std::string>& mix,
                           ProgramBuilder& graph)
    : checkpoint_(checkpoint), graph_(graph) {
  if (mix) mix_.emplace(*mix, checkpoint.tensors());
}

Tensor WeightBinder::take(const std::string& name, const Shape& shape, Precision precision) {
  const Tensor* found = checkpoint_.find(name);
  if (found == nullptr) throw FormatError("tensor {} is missing", quote(name));
  Tensor tensor = *found;
  tensor.shape = with_rank(tensor.shape, shape.size());
  Shape expected = shape;
  for (size_t axis = 0; axis < expected.size(); ++axis) {
    if (expected[axis] == kAnySize) expected[axis] = std::clamp<int64_t>(tensor.shape[axis], 1, kMaxWidth);
  }
  if (tensor.shape != expected) {
    throw FormatError("tensor {} has shape {}, expected {}", quote(name), to_string(found->shape),
                      to_string(expected));
  }
  tensor.require_decodable();
  tensor = quantized(tensor, precision);
  if (used_.insert(name).second) {
    parameters_ += tensor.elements();
    bytes_ += tensor.bytes();
  }
  return tensor;
}

Tensor WeightBinder::quantized(const Tensor& tensor, Precision precision) const {
  if (!mix_ || precision == Precision::kFull || !QuantMix::is_quantizable(tensor)) return tensor;
  if (type_info(tensor.type).block_size > 1) {
    throw UnsupportedError("cannot quantize while loading: tensor {} is already {}", quote(tensor.name),
                           type_info(tensor.type).name);
  }
  TensorType type = mix_->wanted_type(tensor);
  const bool has_blocks = type_info(type).block_size > 1;
  if (has_blocks && precision == Precision::kHigh) type = TensorType::kQ8_0;
  type = fitting_type(type, tensor.columns());
  return has_blocks && type == TensorType::kF16 ? tensor : convert(tensor, type);
}

WeightId WeightBinder::bind(const std::string& name, const Shape& shape, Precision precision) {
  Tensor tensor = take(name, shape, precision);
  if (const auto found = bound_.find(name); found != bound_.end()) return found->second;
  return bound_[name] = graph_.add_weight(std::move(tensor));
}

void WeightBinder::skip(const std::string& prefix) {
  for (std::string& name : checkpoint_.names_with(prefix)) used_.insert(std::move(name));
}

void WeightBinder::refuse_unused() const {
  for (const Tensor& tensor : checkpoint_.tensors()) {
    if (!used_.contains(tensor.name)) {
      throw UnsupportedError("tensor {} has no place in this architecture", quote(tensor.name));
    }
  }
}

}  // namespace suri
