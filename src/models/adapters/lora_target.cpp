#include "models/adapters/lora_target.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/error.h"
#include "formats/tensor_views.h"
#include "models/export/steps.h"
#include "models/registry.h"

namespace suri {
namespace {

constexpr std::string_view kTokenTable = "token_embd.weight";
constexpr std::string_view kOutputMatrix = "output.weight";

// As floats, since blocks cannot be rearranged at will. Nothing is read.
Checkpoint in_file_layout(const Checkpoint& named) {
  Checkpoint floats;
  floats.metadata = named.metadata;
  for (const Tensor& tensor : named.tensors()) {
    if (type_info(tensor.type).can_decode) floats.add(convert(tensor, TensorType::kF32));
  }
  Exporter gguf(floats);
  if (const auto lay_out = find_architecture(named.metadata).lay_out_matrices) lay_out(gguf);
  const Tensor* fused = gguf.tensor("blk.#.ffn_gate_up_exps.weight");
  if (fused != nullptr && (fused->shape.size() < 2 || fused->shape[1] % 2 != 0))
    throw FormatError("tensor {} of shape {} has no two halves", quote(fused->name), to_string(fused->shape));
  split_fused_experts(gguf);
  return gguf.checkpoint();
}

Checkpoint under_gguf_names(const Model& model) {
  Checkpoint stored;
  stored.metadata = model.stored_keys;
  for (const Tensor& tensor : model.stored_tensors) stored.add(tensor);
  return model.stored_format == CheckpointFormat::kGguf ? stored : import_folder(stored);
}

Shape without_ones(Shape shape) {
  while (!shape.empty() && shape.back() == 1) shape.pop_back();
  return shape;
}

// By the use that they have. A tied embedding is in both.
std::map<Patch::Use, std::set<WeightId>> matrices_of(const Program& program) {
  std::map<Patch::Use, std::set<WeightId>> matrices;
  std::set<WeightId>& products = matrices[Patch::Use::kProduct];
  for (const auto& [id, pass] : program.passes) {
    for (const Node& node : pass.nodes) {
      if (const auto* embed = std::get_if<op::Embed>(&node.op))
        matrices[Patch::Use::kTable].insert(embed->table);
      if (const auto* matmul = std::get_if<op::MatMul>(&node.op)) products.insert(matmul->matrix);
      if (const auto* by_head = std::get_if<op::HeadMatMul>(&node.op)) products.insert(by_head->matrices);
      if (const auto* experts = std::get_if<op::Experts>(&node.op))
        products.insert({experts->gate, experts->up, experts->down});
    }
  }
  products.erase(kAbsent);
  return matrices;
}

void append_terms(const Patch& patch, LowRankChange& change) {
  const auto append = [&](const std::vector<const float*>& lines, std::vector<float>& vectors) {
    const size_t start = vectors.size();
    vectors.resize(start + patch.factors->rank * lines.size());
    for (size_t i = 0; i < lines.size(); ++i) {
      for (int k = 0; lines[i] != nullptr && k < patch.factors->rank; ++k)
        vectors[start + k * lines.size() + i] = lines[i][k];
    }
  };
  append(patch.columns, change.down);
  append(patch.rows, change.up);
  change.gains.resize(change.gains.size() + patch.factors->rank, patch.factors->gain);
}

// Takes the factors that it finds a place for out of `unused`.
AdapterWeights changes_to(const Program& program, const Patches& patches, std::set<const Factors*>& unused) {
  AdapterWeights weights;
  for (const auto& [use, ids] : matrices_of(program)) {
    for (const WeightId id : ids) {
      for (int part = 0; part < part_count(program.weights[id]); ++part) {
        LowRankChange change{id, part};
        for (const Patch& patch : patches.on(program.weights[id], part)) {
          if (patch.use != Patch::Use::kAny && patch.use != use) continue;
          append_terms(patch, change);
          unused.erase(patch.factors.get());
        }
        if (change.rank() > 0)
          (use == Patch::Use::kTable ? weights.tables : weights.products).push_back(std::move(change));
      }
    }
  }
  return weights;
}

// How far rounding alone may move a row, as a share of its length.
float rounding_reach(const Model& model, const Tensor& view) {
  const RowSource* source = view.source->origin(0, 0).source;
  const auto is_quantized_source = [&](const Tensor& stored) {
    return stored.source.get() == source && type_info(stored.type).block_size > 1;
  };
  return std::ranges::any_of(model.stored_tensors, is_quantized_source) ? 0.5F : 0.01F;
}

bool rows_agree(const Tensor& copy, const Tensor& own, float reach) {
  std::vector<float> theirs(own.columns());
  std::vector<float> ours(own.columns());
  for (int64_t row = 0; row < own.rows(); ++row) {
    copy.read_floats(row, theirs);
    own.read_floats(row, ours);
    double distance = 0;
    double length = 1e-8 * static_cast<double>(ours.size());  // a block's scale cannot hold less
    for (size_t i = 0; i < ours.size(); ++i) {
      distance += (theirs[i] - ours[i]) * (theirs[i] - ours[i]);
      length += ours[i] * ours[i];
    }
    if (!(distance <= reach * reach * length)) return false;
  }
  return true;
}

}  // namespace

std::vector<float> adapter_values(const Tensor& tensor) {
  std::vector<float> values = tensor.to_floats();
  if (!std::ranges::all_of(values, [](float value) { return std::isfinite(value); }))
    throw FormatError("tensor {} holds a value that is not finite", quote(tensor.name));
  return values;
}

std::vector<float> by_line(std::span<const float> values, int64_t rank) {
  const int64_t size = std::ssize(values) / rank;
  std::vector<float> lines(values.size());
  for (int64_t i = 0; i < size; ++i) {
    for (int64_t k = 0; k < rank; ++k) lines[i * rank + k] = values[k * size + i];
  }
  return lines;
}

LoraTarget::LoraTarget(const Model& model)
    : model_(model), stored_(in_file_layout(under_gguf_names(model))) {}

const Tensor* LoraTarget::find(const std::string& name) const {
  const Tensor* own = stored_.find(name);
  return own == nullptr && name == kOutputMatrix ? stored_.find(kTokenTable) : own;
}

// Null for a tensor that the model does without, such as the keys of a layer that shares a cache.
const Tensor* LoraTarget::counterpart(const Tensor& changed, std::string_view origin) const {
  const Tensor* own = find(changed.name);
  if (own != nullptr && without_ones(own->shape) == without_ones(changed.shape)) return own;
  if (own != nullptr) {
    throw FormatError("tensor {} is for another model: it fits a {} of shape {}, but this model's has {}",
                      quote(origin), quote(changed.name), to_string(changed.shape), to_string(own->shape));
  }
  if (is_skipped(changed.name)) return nullptr;
  throw FormatError("tensor {} is for another model: this one has no {}", quote(origin), quote(changed.name));
}

bool LoraTarget::is_skipped(const std::string& name) const {
  return std::ranges::any_of(model_.skipped,
                             [&](const std::string& start) { return name.starts_with(start); });
}

AdapterWeights LoraTarget::bind(const Checkpoint& changed, const Patches& patches) const {
  const Checkpoint laid_out = in_file_layout(changed);
  Patches on_stored;
  std::set<const Factors*> unused;
  for (const Tensor& tensor : laid_out.tensors()) {
    const Tensor* own = counterpart(tensor, patches.name_on(tensor));
    for (int part = 0; own != nullptr && part < part_count(tensor); ++part) {
      for (Patch& patch : patches.on(tensor, part)) {
        if (tensor.name == kTokenTable) patch.use = Patch::Use::kTable;
        if (tensor.name == kOutputMatrix) patch.use = Patch::Use::kProduct;
        if (!is_skipped(tensor.name)) unused.insert(patch.factors.get());
        on_stored.add(*own, part, patch);
      }
    }
  }
  AdapterWeights weights = changes_to(model_.program, on_stored, unused);
  if (!unused.empty()) {
    const Factors* first = std::ranges::min(unused, {}, [](const Factors* factors) { return factors->name; });
    throw UnsupportedError("tensor {} is not supported: it changes what this model does not use as a matrix",
                           quote(first->name));
  }
  if (weights.products.empty() && weights.tables.empty())
    throw FormatError("it changes none of this model's matrices");
  return weights;
}

void LoraTarget::require_unchanged(const Checkpoint& copies, const std::string& name) const {
  const Checkpoint laid_out = in_file_layout(copies);
  const auto is_own = [&](const Tensor& copy) {
    const Tensor* own = counterpart(copy, name);
    return own == nullptr || rows_agree(copy, *own, rounding_reach(model_, *own));
  };
  if (laid_out.tensors().empty() || !std::ranges::all_of(laid_out.tensors(), is_own)) {
    throw UnsupportedError(
        "tensor {} replaces a weight of the model, which is not supported; merge the adapter instead",
        quote(name));
  }
}

}  // namespace suri
