#include "models/model.h"

#include "base/error.h"
#include "base/log.h"
#include "base/naming_errors.h"
#include "models/identity.h"
#include "models/import/importer.h"
#include "models/import/sentence_modules.h"
#include "models/model_builder.h"
#include "models/registry.h"

namespace suri {
namespace {

// `gguf` is the stored checkpoint, or its translation.
Model record_model(const Checkpoint& stored, const Checkpoint& gguf, const ModelOptions& options) {
  Metadata metadata = gguf.metadata;
  for (const std::string& assignment : options.overrides) metadata.apply_override(assignment);
  const Architecture& architecture = find_architecture(metadata);
  ModelBuilder builder(gguf, Settings(metadata, architecture.name), options);
  architecture.build(builder);
  Model model = builder.finish();
  model.settings.insert(0, describe_identity(stored, options));
  model.options = options;
  model.stored_tensors = stored.tensors();
  model.stored_format = stored.format;
  model.stored_keys = Metadata(stored.metadata.source());
  for (const auto& [key, value] : stored.metadata.entries()) {
    if (!key.starts_with("tokenizer.")) model.stored_keys.set(key, value);
  }
  return model;
}

// Tools that prune or merge models pass over the NextN layer, and the model does without it.
Model record_usable(const Checkpoint& stored, const Checkpoint& gguf, ModelOptions options) {
  try {
    return record_model(stored, gguf, options);
  } catch (const Error& error) {
    if (!std::exchange(options.drafts, false)) throw;
    Model model = record_model(stored, gguf, options);
    log(LogLevel::kWarning, fmt::format("{}: its NextN layer will not draft: {}", stored.path, error.what()));
    return model;
  }
}

}  // namespace

std::string_view pooling_name(Pooling pooling) {
  constexpr std::string_view kNames[] = {"none", "mean", "cls", "last"};
  return kNames[static_cast<size_t>(pooling)];
}

Pooling pooling_named(std::string_view name, std::string_view origin) {
  for (const Pooling pooling : {Pooling::kNone, Pooling::kMean, Pooling::kCls, Pooling::kLast}) {
    if (name == pooling_name(pooling)) return pooling;
  }
  throw ArgumentError("{}: unknown kind {}; use none, mean, cls or last", origin, quote(name));
}

Checkpoint import_folder(const Checkpoint& folder) {
  const Architecture& architecture = find_hugging_face_architecture(folder.metadata);
  Importer importer(folder, architecture.name);
  if (wraps_any_language_model(folder.metadata)) importer.unwrap_language_model();
  architecture.import(importer);
  return importer.finish();
}

Model build_model(const Checkpoint& checkpoint, const ModelOptions& options) {
  return naming_errors(checkpoint.path, [&] {
    if (checkpoint.format == CheckpointFormat::kGguf) return record_usable(checkpoint, checkpoint, options);
    for (const std::string& assignment : options.overrides) {
      if (assignment.starts_with("tokenizer.")) {
        throw UnsupportedError("cannot override {}: a folder's tokenizer has no GGUF keys",
                               quote(assignment));
      }
    }
    Model model = record_usable(checkpoint, import_folder(checkpoint), options);
    if (!model.pooling && model.pooling_refusal.empty()) read_sentence_modules(checkpoint.path, model);
    return model;
  });
}

}  // namespace suri
