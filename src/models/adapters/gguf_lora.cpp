#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/machine.h"
#include "formats/tensor_views.h"
#include "models/adapters/lora_formats.h"
#include "models/registry.h"

namespace suri {
namespace {

constexpr std::string_view kSuffixA = ".lora_a";
constexpr std::string_view kSuffixB = ".lora_b";

void check_lora_keys(const Checkpoint& file, const Model& model) {
  const Metadata& keys = file.metadata;
  const auto architecture = keys.get<std::string>("general.architecture", "");
  if (architecture == "controlvector") throw FormatError("this is a control vector, not a LoRA");
  const auto type = keys.find<std::string>("adapter.type");
  if (!type) throw FormatError("not a LoRA: the key adapter.type is missing");
  if (*type != "lora") throw UnsupportedError("adapter.type = {} is not supported", quote(*type));
  for (const auto& [key, value] : keys.entries()) {
    if (key.starts_with("adapter.alora."))
      throw UnsupportedError("{} is set, but aLoRA is not supported", quote(key));
  }
  if (file.tensors().empty()) throw FormatError("the file has no tensors");
  if (std::ranges::none_of(architectures_like(model.architecture),
                           [&](const Architecture* like) { return like->name == architecture; })) {
    throw FormatError("tensor {} is for another model: its architecture is {}, but this one's is {}",
                      quote(file.tensors().front().name), quote(architecture), quote(model.architecture));
  }
}

// Each part gets a copy of a shared factor, so a small file could otherwise ask for any amount of memory.
// Takes the bytes of the copies from `room`.
void check_shared_factor(const Tensor& a, const Tensor& b, const Model& model, uint64_t& room) {
  if (part_count(a) == part_count(b)) return;
  const int parts = std::max(part_count(a), part_count(b));
  const Tensor& shared = part_count(a) == 1 ? a : b;
  const int64_t lines = shared.elements() / std::max<int64_t>(b.columns(), 1);
  const auto could_take_it = [&](const Tensor& weight) {
    // A file may hold the gate and the up matrix as one.
    return part_count(weight) == parts && lines <= std::max(weight.columns(), 2 * part_rows(weight));
  };
  if (std::ranges::none_of(model.program.weights, could_take_it)) {
    throw FormatError("tensor {} is for another model: this one has no {} experts or heads that it fits",
                      quote(shared.name), parts);
  }
  constexpr uint64_t kCopiesWhileLoading = 3;  // the factors, the terms, and the back end's
  const uint64_t bytes = kCopiesWhileLoading * sizeof(float) * shared.elements() * parts;
  if (bytes > room) {
    throw LimitError("tensor {}: its copies for {} experts or heads need {} MiB, but {} MiB are left",
                     quote(shared.name), parts, bytes >> 20, room >> 20);
  }
  room -= bytes;
}

// A is [columns, rank] and B [rank, rows], for each expert or head unless they share it. For a table of
// tokens, A is [rank, rows] and B [rank, columns].
FactorsByPart read_gguf_factors(const Tensor& a, const Tensor& b, bool is_table, float alpha,
                                const Model& model, uint64_t& room) {
  const int64_t rank = b.columns();
  if (a.elements() == 0 || b.elements() == 0 || (is_table ? a.columns() : part_rows(a)) != rank ||
      (part_count(a) != part_count(b) && std::min(part_count(a), part_count(b)) > 1)) {
    throw FormatError("tensor {} of shape {} does not go with its lora_b of shape {}", quote(a.name),
                      to_string(a.shape), to_string(b.shape));
  }
  if (rank > kMaxLoraRank)
    throw LimitError("tensor {} has rank {}, over the limit of {}", quote(a.name), rank, kMaxLoraRank);
  check_shared_factor(a, b, model, room);
  const auto part_of = [](const Tensor& tensor, int part) {
    return adapter_values(
        slice_rows(tensor, part % part_count(tensor) * part_rows(tensor), part_rows(tensor)));
  };
  FactorsByPart parts;
  for (int part = 0; part < std::max(part_count(a), part_count(b)); ++part) {
    parts.push_back(std::make_shared<const Factors>(Factors{
        a.name, static_cast<int>(rank), alpha == 0 ? 1 : alpha / static_cast<float>(rank),
        is_table ? part_of(b, part) : by_line(part_of(a, part), rank), part_of(is_table ? a : b, part)}));
  }
  return parts;
}

}  // namespace

AdapterWeights read_gguf_lora(const LoraTarget& target, const Checkpoint& file) {
  check_lora_keys(file, target.model());
  const float alpha = file.metadata.get("adapter.lora.alpha", 0.0F);
  if (!std::isfinite(alpha)) throw FormatError("adapter.lora.alpha is {}", alpha);

  Checkpoint changed;
  changed.metadata = target.file_keys();
  Patches patches;
  uint64_t room = available_memory();
  for (const Tensor& tensor : file.tensors()) {
    if (!tensor.name.ends_with(kSuffixA) && !tensor.name.ends_with(kSuffixB)) {
      Checkpoint copy;
      copy.metadata = target.file_keys();
      copy.add(tensor);
      target.require_unchanged(copy, tensor.name);
      continue;
    }
    const std::string name = tensor.name.substr(0, tensor.name.size() - kSuffixA.size());
    const Tensor& a = file.get(name + std::string(kSuffixA));
    const Tensor& b = file.get(name + std::string(kSuffixB));
    if (&tensor == &b) continue;
    changed.add(patches.add_placeholder(
        name, read_gguf_factors(a, b, name.ends_with("token_embd.weight"), alpha, target.model(), room)));
  }
  return target.bind(changed, patches);
}

}  // namespace suri
