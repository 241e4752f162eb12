#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/log.h"
#include "formats/safetensors_file.h"
#include "models/adapters/lora_formats.h"
#include "models/adapters/part_import.h"
#include "models/adapters/peft_config.h"
#include "text/time_budget.h"

namespace suri {
namespace {

constexpr std::string_view kPeftPrefix = "base_model.model.";
constexpr std::string_view kWrapped = ".base_layer";

// By the name of the tensor that they change, as transformers has it.
using PeftChanges = std::map<std::string, FactorsByPart>;

std::string without_peft_prefix(const std::string& name) {
  return name.substr(name.starts_with(kPeftPrefix) ? kPeftPrefix.size() : 0);
}

// A is [columns, experts * rank] and B [rank * experts, rows]. An embedding's A is [rows, rank].
FactorsByPart read_peft_factors(const Tensor& a, const Tensor& b, const Factors& settings, bool may_be_fused,
                                bool is_table) {
  if (a.shape.size() != 2 || b.shape.size() != 2)
    throw UnsupportedError("tensor {} has shape {}, but only matrices are supported", quote(a.name),
                           to_string(a.shape));
  const int64_t rank = settings.rank;
  const int64_t parts = may_be_fused ? a.rows() / rank : 1;
  if (a.elements() == 0 || b.elements() == 0 || a.rows() != parts * rank || b.columns() != a.rows()) {
    throw FormatError("tensor {} of shape {} and its B of shape {} do not have rank {}, as the config says",
                      quote(a.name), to_string(a.shape), to_string(b.shape), rank);
  }
  const std::vector<float> all_a = adapter_values(a);
  const std::vector<float> all_b = adapter_values(b);
  FactorsByPart result;
  for (int64_t part = 0; part < parts; ++part) {
    Factors factors = settings;
    factors.inputs = by_line(std::span(all_a).subspan(part * rank * a.columns(), rank * a.columns()), rank);
    factors.outputs.reserve(all_b.size() / parts);
    for (size_t i = part; i < all_b.size(); i += parts) factors.outputs.push_back(all_b[i]);
    if (is_table) std::swap(factors.inputs, factors.outputs);
    result.push_back(std::make_shared<const Factors>(std::move(factors)));
  }
  return result;
}

// Where several parameters of a module are targets, each later one wraps the earlier ones as its base_layer.
void add_peft_pair(PeftChanges& changes, const PeftConfig& config, std::string module, const Tensor& a,
                   const Tensor& b, bool is_table) {
  size_t depth = 0;
  for (; module.ends_with(kWrapped); ++depth) module.resize(module.size() - kWrapped.size());
  const std::vector<std::string> parameters = config.parameters(module);
  if (depth >= std::max<size_t>(parameters.size(), 1))
    throw FormatError("tensor {} belongs to none of target_parameters", quote(a.name));
  const std::string name =
      module + "." + (parameters.empty() ? "weight" : parameters[parameters.size() - 1 - depth]);
  const std::string& key = parameters.empty() ? module : name;
  const Factors settings{a.name, config.rank(key), config.gain(key)};
  if (!changes.try_emplace(name, read_peft_factors(a, b, settings, !parameters.empty(), is_table)).second)
    throw FormatError("tensor {} is a second adapter for its matrix", quote(a.name));
}

// False if the tensor is no half of a pair.
bool read_peft_pair(PeftChanges& changes, const PeftConfig& config, const Checkpoint& file,
                    const Tensor& tensor) {
  for (const auto& [end_a, end_b] : {std::pair<std::string, std::string>(".lora_A.weight", ".lora_B.weight"),
                                     {".lora_embedding_A", ".lora_embedding_B"}}) {
    if (!tensor.name.ends_with(end_a) && !tensor.name.ends_with(end_b)) continue;
    const std::string stem = tensor.name.substr(0, tensor.name.size() - end_a.size());
    const Tensor& a = file.get(stem + end_a);
    const Tensor& b = file.get(stem + end_b);
    if (&tensor == &a)
      add_peft_pair(changes, config, without_peft_prefix(stem), a, b, !end_a.ends_with("weight"));
    return true;
  }
  return false;
}

// PEFT saves the embedding itself beside an adapter for it.
void check_saved_weight(const LoraTarget& target, Tensor tensor) {
  const std::string name = tensor.name;
  if (name.find(".lora_") != std::string::npos)
    throw UnsupportedError("tensor {} is not supported", quote(name));
  tensor.name = without_peft_prefix(name);
  if (const size_t place = tensor.name.find(kWrapped); place != std::string::npos)
    tensor.name.erase(place, kWrapped.size());
  target.require_unchanged(import_part(target.model(), {tensor}), name);
}

// Each of the config's patterns is tried on each name, so the time is metered.
PeftChanges read_peft_changes(const LoraTarget& target, const PeftConfig& config, const Checkpoint& file) {
  size_t bytes = 0;
  for (const Tensor& tensor : file.tensors()) bytes += tensor.bytes();
  const TimeBudget budget(bytes, "rank_pattern, alpha_pattern or target_parameters is too slow to match");
  PeftChanges changes;
  for (const Tensor& tensor : file.tensors()) {
    if (!read_peft_pair(changes, config, file, tensor)) check_saved_weight(target, tensor);
    TimeBudget::note_step(tensor.bytes());
  }
  return changes;
}

// The changes, on placeholders that went through the import.
struct ImportedChanges {
  ImportedChanges(const Model& model, const PeftChanges& changes,
                  const std::set<std::string>& stored_transposed) {
    for (const auto& [name, parts] : changes)
      placeholders.push_back(patches.add_placeholder(name, parts, stored_transposed.contains(name)));
    imported = import_part(model, placeholders);
  }

  // For each placeholder that the import kept: whether it transposed it.
  std::map<std::string, bool> fates() const {
    std::map<const RowSource*, bool> by_source;
    for (const Tensor& tensor : imported.tensors()) {
      for (int part = 0; tensor.elements() > 0 && part < part_count(tensor); ++part)
        by_source[tensor.source->origin(part * part_rows(tensor), 0).source] = is_transposed(tensor, part);
    }
    std::map<std::string, bool> by_name;
    for (const Tensor& tensor : placeholders) {
      if (const auto found = by_source.find(tensor.source.get()); found != by_source.end())
        by_name[tensor.name] = found->second;
    }
    return by_name;
  }

  Patches patches;
  std::vector<Tensor> placeholders;
  Checkpoint imported;
};

// A takes a layer's inputs, however its matrix is stored. So the import tells which lie the other way round,
// and fan_in_fan_out, which PEFT corrects in the same way, need not.
AdapterWeights bind_peft(const LoraTarget& target, const PeftChanges& changes,
                         std::vector<std::string>& left_out) {
  const std::map<std::string, bool> fates = ImportedChanges(target.model(), changes, {}).fates();
  std::set<std::string> transposed;
  left_out.clear();
  for (const auto& [name, parts] : changes) {
    if (!fates.contains(name)) left_out.push_back(parts[0]->name);
    if (fates.contains(name) && fates.at(name)) transposed.insert(name);
  }
  ImportedChanges result(target.model(), changes, transposed);
  Checkpoint changed;  // without the tensors that an import computes, such as those of the rope
  changed.metadata = result.imported.metadata;
  for (const Tensor& tensor : result.imported.tensors()) {
    if (tensor.shape.size() > 1) changed.add(tensor);
  }
  if (target.model().decoder_start && changed.find("token_embd.weight") != nullptr) {
    throw UnsupportedError("tensor {} is not supported: an encoder and a decoder share this embedding",
                           quote(result.patches.name_on(changed.get("token_embd.weight"))));
  }
  return target.bind(changed, result.patches);
}

// For fused experts, A takes the outputs instead with some versions of PEFT and for some models. False if
// there are none.
bool reverse_fused_experts(PeftChanges& changes) {
  bool found = false;
  for (auto& [name, parts] : changes) {
    if (parts.size() == 1) continue;
    found = true;
    for (auto& part : parts)
      part = std::make_shared<const Factors>(
          Factors{part->name, part->rank, part->gain, part->outputs, part->inputs});
  }
  return found;
}

AdapterWeights bind_either_way(const LoraTarget& target, PeftChanges changes,
                               std::vector<std::string>& left_out) {
  try {
    return bind_peft(target, changes, left_out);
  } catch (const FormatError& error) {
    if (!reverse_fused_experts(changes)) throw;
    try {
      return bind_peft(target, changes, left_out);
    } catch (const FormatError&) {
      throw error;
    }
  }
}

}  // namespace

AdapterWeights read_peft_lora(const LoraTarget& target, const std::string& config_path,
                              const std::string& weights_path, bool uses_other_parts) {
  const PeftConfig config(config_path);
  Checkpoint file;
  file.path = weights_path;
  file.add_file(weights_path, read_safetensors_file(weights_path));
  PeftChanges changes = read_peft_changes(target, config, file);
  std::vector<std::string> left_out;
  AdapterWeights weights = bind_either_way(target, std::move(changes), left_out);
  if (left_out.empty()) return weights;
  if (uses_other_parts)
    throw UnsupportedError("tensor {} is not supported: only the language model can be adapted",
                           quote(left_out.front()));
  log(LogLevel::kWarning,
      fmt::format("{}: {} of its matrices, such as {}, are for parts of the model that are not loaded",
                  weights_path, left_out.size(), quote(left_out.front())));
  return weights;
}

}  // namespace suri
