#include "models/adapters/part_import.h"

#include <algorithm>

#include "base/error.h"
#include "models/import/importer.h"
#include "models/registry.h"

namespace suri {
namespace {

// The counts that an import needs to put a matrix's rows in place, by their keys in a config and in GGUF.
constexpr std::pair<const char*, const char*> kShapingCounts[] = {
    {"max_position_embeddings", "context_length"},
    {"hidden_size", "embedding_length"},
    {"num_attention_heads", "attention.head_count"},
    {"head_dim", "attention.key_length"},
    {"num_experts", "expert_count"},
    {"num_local_experts", "expert_count"},
    {"n_routed_experts", "expert_count"},
    {"moe_num_experts", "expert_count"},
    {"shared_intermediate_size", "feed_forward_length"},
    {"altup_num_inputs", "altup.num_inputs"},
};

Metadata config_of_gguf(const Model& model) {
  Metadata config(model.path);
  for (const auto& [config_key, key] : kShapingCounts) {
    const std::string whole_key = fmt::format("{}.{}", model.architecture, key);
    const auto* each = std::get_if<std::vector<int64_t>>(model.stored_keys.find_value(whole_key));
    const int64_t count = each == nullptr ? model.stored_keys.get<int64_t>(whole_key, 0)
                          : each->empty() ? 0
                                          : std::ranges::max(*each);
    if (count > 0) config.set(config_key, count);
  }
  config.set("rope_interleave",
             !model.stored_keys.get(model.architecture + ".rope.paired_from_halves", false));
  config.set("enable_moe_block", config.contains("num_experts"));
  if (!config.contains("num_experts")) config.set("num_local_experts", int64_t{0});
  return config;
}

Checkpoint run_import(const Architecture& architecture, const Checkpoint& part, const Model& model) {
  Importer importer(part, model.architecture, Importer::Extent::kPart);
  importer.unwrap_language_model();
  architecture.import(importer);
  return importer.finish();
}

// A GGUF file does not say which of its architecture's folders it came from, so the first that fits counts.
Checkpoint import_for_gguf(Checkpoint& part, const Model& model) {
  part.metadata = config_of_gguf(model);
  std::exception_ptr failure;
  for (const Architecture* architecture : architectures_like(model.architecture)) {
    for (const std::string_view type : architecture->hugging_face_names) {
      if (type.empty()) continue;
      part.metadata.set("model_type", std::string(type));
      try {
        Checkpoint imported = run_import(*architecture, part, model);
        for (const auto& [key, value] : model.stored_keys.entries()) imported.metadata.set(key, value);
        return imported;
      } catch (const Error&) {
        if (!failure) failure = std::current_exception();
      }
    }
  }
  if (failure) std::rethrow_exception(failure);
  throw UnsupportedError("PEFT folders are not supported for architecture {}; use a GGUF adapter",
                         quote(model.architecture));
}

}  // namespace

Checkpoint import_part(const Model& model, const std::vector<Tensor>& tensors) {
  Checkpoint part;
  for (const Tensor& tensor : tensors) part.add(tensor);
  if (model.stored_format == CheckpointFormat::kGguf) return import_for_gguf(part, model);
  part.metadata = model.stored_keys;
  return run_import(find_hugging_face_architecture(part.metadata), part, model);
}

}  // namespace suri
