#include "models/registry.h"

#include <algorithm>

#include "base/error.h"

// A line for each architecture in architectures/.
#define SURI_ARCHITECTURES(X) \
  X(kBailingMoe2)             \
  X(kBert)                    \
  X(kGemma3)                  \
  X(kGpt2)                    \
  X(kGranite)                 \
  X(kGraniteHybrid)           \
  X(kGraniteMoe)              \
  X(kLlama)                   \
  X(kQwen2)                   \
  X(kQwen3)                   \
  X(kQwen35)                  \
  X(kQwen3Moe)                \
  X(kT5)                      \
  X(kT5Encoder)

namespace suri {

#define SURI_DECLARE(constant) extern const Architecture constant;
SURI_ARCHITECTURES(SURI_DECLARE)

namespace {

#define SURI_ADDRESS(constant) &(constant),
constexpr const Architecture* kArchitectures[] = {SURI_ARCHITECTURES(SURI_ADDRESS)};

void append_name(std::string& list, std::string_view name) {
  if (!name.empty()) list += fmt::format("{}{}", list.empty() ? "" : ", ", name);
}

}  // namespace

const Architecture& find_architecture(const Metadata& gguf) {
  const auto name = gguf.get<std::string>("general.architecture");
  std::string known;
  for (const Architecture* architecture : kArchitectures) {
    if (architecture->name == name) return *architecture;
    append_name(known, architecture->name);
  }
  throw UnsupportedError("{}: architecture {} is not supported; these are: {}", gguf.source(), quote(name),
                         known);
}

const Architecture& find_hugging_face_architecture(const Metadata& config) {
  const auto* classes = config.find_array<std::string>("architectures");
  const std::string class_name = classes == nullptr || classes->empty() ? "" : classes->front();
  const auto model_type =
      class_name.empty() ? config.get<std::string>("model_type") : config.get("model_type", class_name);
  std::string known;
  for (const Architecture* architecture : kArchitectures) {
    for (const std::string_view name : architecture->hugging_face_names) {
      if (!name.empty() && (name == class_name || name == model_type)) return *architecture;
      append_name(known, name);
    }
  }
  throw UnsupportedError("{}: model_type {} is not supported; these are: {}", config.source(),
                         quote(model_type), known);
}

}  // namespace suri
