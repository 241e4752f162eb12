#include "models/import/common.h"

#include <algorithm>

#include "base/error.h"
#include "formats/tensor_views.h"
#include "models/activation_names.h"

namespace suri {

void import_activation(Importer& hf, std::string_view config_key) {
  const auto name = hf.config().find<std::string>(config_key);
  if (name && !find_activation(*name)) hf.refuse(config_key);
  hf.copy(kActivationKey, config_key);
}

void require_layer_types(const Importer& hf, std::initializer_list<std::string_view> known) {
  const auto* types = hf.config().find_array<std::string>("layer_types");
  if (types == nullptr) return;
  for (const std::string& type : *types) {
    if (std::ranges::find(known, type) == known.end()) {
      throw UnsupportedError("{}: {} in layer_types is not supported", hf.config().source(), quote(type));
    }
  }
}

bool import_classifier(Importer& hf, const std::string& name) {
  const auto* classes = hf.config().find_array<std::string>("architectures");
  if (classes != nullptr && !classes->empty() && classes->front().ends_with("ForTokenClassification")) {
    hf.drop(name + ".");
  }
  const bool kept = hf.has(name + ".weight");
  hf.rename(name, "cls.output");
  return kept;
}

void add_one_to_gains(Importer& hf, std::initializer_list<std::string_view> norms) {
  for (const std::string_view norm : norms) {
    hf.change(fmt::format("{}.weight", norm),
              [](const Tensor& tensor) { return map_values(tensor, [](float gain) { return gain + 1; }); });
  }
}

}  // namespace suri
