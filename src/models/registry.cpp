#include "models/registry.h"

#include <algorithm>

#include "base/error.h"

// A line for each architecture in architectures/.
#define SURI_ARCHITECTURES(X) \
  X(kApertus)                 \
  X(kArcee)                   \
  X(kBailingMoe)              \
  X(kBailingMoe2)             \
  X(kBert)                    \
  X(kDeepSeek2)               \
  X(kDots1)                   \
  X(kErnie45)                 \
  X(kErnie45Moe)              \
  X(kExaone)                  \
  X(kExaone4)                 \
  X(kGemma2)                  \
  X(kGemma3)                  \
  X(kGemma3n)                 \
  X(kGemma4)                  \
  X(kGlm4Moe)                 \
  X(kGpt2)                    \
  X(kGptOss)                  \
  X(kGranite)                 \
  X(kGraniteHybrid)           \
  X(kGraniteMoe)              \
  X(kHunyuanDense)            \
  X(kHunyuanMoe)              \
  X(kLfm2)                    \
  X(kLfm2Moe)                 \
  X(kLlama)                   \
  X(kLlama4)                  \
  X(kMamba)                   \
  X(kMamba2)                  \
  X(kMiniCpm3)                \
  X(kMistral3)                \
  X(kNemotronH)               \
  X(kNemotronHMoe)            \
  X(kNomicBert)               \
  X(kPhi3)                    \
  X(kPlamo2)                  \
  X(kPlm)                     \
  X(kQwen2)                   \
  X(kQwen2Vl)                 \
  X(kQwen3)                   \
  X(kQwen35)                  \
  X(kQwen35Moe)               \
  X(kQwen3Moe)                \
  X(kQwen3Next)               \
  X(kQwen3Vl)                 \
  X(kQwen3VlMoe)              \
  X(kRwkv6)                   \
  X(kRwkv7)                   \
  X(kSeedOss)                 \
  X(kSmallThinker)            \
  X(kSmolLm3)                 \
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

bool wraps_any_language_model(const Metadata& config) {
  const auto model_type = config.get<std::string>("model_type", "");
  return model_type == "llava" || model_type == "idefics3" || model_type == "smolvlm";
}

std::vector<const Architecture*> architectures_like(std::string_view name) {
  std::vector<const Architecture*> found;
  std::ranges::copy_if(kArchitectures, std::back_inserter(found),
                       [&](const Architecture* other) { return other->name == name; });
  if (found.empty()) return found;
  std::ranges::copy_if(kArchitectures, std::back_inserter(found), [&](const Architecture* other) {
    return other->name != name && other->build == found.front()->build;
  });
  return found;
}

const Architecture& find_architecture(const Metadata& gguf) {
  const auto name = gguf.get<std::string>("general.architecture");
  if (name == "clip")
    throw ArgumentError("{}: is a vision projector; give it with --mmproj, beside its model", gguf.source());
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
  auto model_type =
      class_name.empty() ? config.get<std::string>("model_type") : config.get("model_type", class_name);
  if (wraps_any_language_model(config))
    model_type = config.get<std::string>("text_config.model_type", "llama");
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
