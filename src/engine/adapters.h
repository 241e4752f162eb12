#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "graph/step.h"
#include "models/adapters/adapter_files.h"

namespace suri {

class Context;

// A LoRA or a control vector, loaded for one context. Immutable, and safe to share between threads.
struct Adapter {
  enum class Kind { kLora, kControlVector };
  Kind kind = Kind::kLora;
  std::string path;
  uint64_t digest = 0;               // of all that it does
  const Context* context = nullptr;  // only to tell contexts apart
  std::shared_ptr<const LoadedAdapter> loaded;
};

// From a GGUF file or a PEFT folder. Any thread may call these, also while the context runs.
std::shared_ptr<const Adapter> load_lora(const Context& context, const std::string& path);
std::shared_ptr<const Adapter> load_control_vector(const Context& context, const std::string& path,
                                                   LayerRange layers = {});

struct AdapterUse {
  std::shared_ptr<const Adapter> adapter;
  float scale = 1;
};

inline constexpr float kMaxAdapterScale = 1000;  // far greater ones overflow, and the model would be blamed

// The adapters that a text is read with. Their order makes no difference, and nor do those of scale 0.
class AdapterMix {
 public:
  AdapterMix() = default;
  explicit AdapterMix(std::vector<AdapterUse> uses);  // throws for a scale that is not finite or too great

  std::span<const AdapterUse> uses() const { return uses_; }
  std::span<const ScaledAdapter> scaled() const { return scaled_; }

  // Equal for mixes that compute the same, in any process; 0 for none.
  uint64_t key() const { return key_; }

 private:
  std::vector<AdapterUse> uses_;
  std::vector<ScaledAdapter> scaled_;
  uint64_t key_ = 0;
};

}  // namespace suri
