#pragma once

#include <optional>
#include <string_view>
#include <utility>

#include "graph/ops.h"

namespace suri {

// Not a key of GGUF's own. It holds one of transformers' names.
inline constexpr std::string_view kActivationKey = "feed_forward_activation";

inline std::optional<Activation> find_activation(std::string_view name) {
  constexpr std::pair<std::string_view, Activation> kNames[] = {{"gelu", Activation::kGeluErf},
                                                                {"gelu_python", Activation::kGeluErf},
                                                                {"gelu_new", Activation::kGeluTanh},
                                                                {"gelu_fast", Activation::kGeluTanh},
                                                                {"gelu_pytorch_tanh", Activation::kGeluTanh},
                                                                {"relu", Activation::kRelu},
                                                                {"relu2", Activation::kReluSquared},
                                                                {"silu", Activation::kSilu},
                                                                {"swish", Activation::kSilu}};
  for (const auto& [known, function] : kNames) {
    if (known == name) return function;
  }
  return std::nullopt;
}

}  // namespace suri
