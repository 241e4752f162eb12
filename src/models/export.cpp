#include "models/export.h"

#include <algorithm>

#include "base/error.h"
#include "base/log.h"
#include "models/export/common_keys.h"
#include "models/model.h"
#include "models/registry.h"

namespace suri {
namespace {

void export_pooling(Exporter& gguf, const Model& model, const Metadata& config) {
  constexpr int64_t kRankPooling = 4;
  if (const Tensor* classifier = gguf.tensor("cls.output.weight")) {
    std::vector<std::string> labels(classifier->rows());
    for (size_t i = 0; i < labels.size(); ++i)
      labels[i] = config.get(fmt::format("id2label.{}", i), fmt::format("LABEL_{}", i));
    gguf.set("classifier.output_labels", std::move(labels));
    gguf.set("pooling_type", kRankPooling);
  } else if (model.pooling) {
    gguf.set("pooling_type", static_cast<int64_t>(*model.pooling));  // numbered as in GGUF
  } else if (!model.pooling_refusal.empty()) {
    log(LogLevel::kWarning, "the file names no pooling: " + model.pooling_refusal);
  }
}

}  // namespace

ExportedModel export_folder(const Checkpoint& folder, const std::vector<std::string>& overrides) {
  const Model model = build_model(folder);  // so that the steps below can trust every key and shape
  Exporter gguf(import_folder(folder));
  const Architecture& architecture = find_hugging_face_architecture(folder.metadata);
  for (const auto own_steps : {architecture.lay_out_matrices, architecture.export_gguf}) {
    if (own_steps != nullptr) own_steps(gguf);
  }
  export_common_keys(gguf);
  export_pooling(gguf, model, folder.metadata);

  ModelOptions check;  // an override must replace a key, or add one that is read
  for (const std::string& assignment : overrides) {
    if (!gguf.metadata().contains(assignment.substr(0, assignment.find('='))))
      check.overrides.push_back(assignment);
    gguf.metadata().apply_override(assignment);
  }
  ExportedModel exported{gguf.checkpoint(), gguf.departures()};
  build_model(exported.checkpoint, check);
  return exported;
}

}  // namespace suri
