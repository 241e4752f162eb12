#pragma once

#include "graph/adapter.h"
#include "models/adapters/patches.h"
#include "models/model.h"

namespace suri {

inline constexpr int kMaxLoraRank = 1 << 14;

// All of a tensor of an adapter. Throws unless the values are finite.
std::vector<float> adapter_values(const Tensor& tensor);

// `values` are [rank][size]; the result is [size][rank].
std::vector<float> by_line(std::span<const float> values, int64_t rank);

// The model that a LoRA is read for. Both meet under GGUF's names and in the layout of llama.cpp's files,
// whichever format each has.
class LoraTarget {
 public:
  explicit LoraTarget(const Model& model);

  const Model& model() const { return model_; }

  // The keys for tensors that already have that layout.
  const Metadata& file_keys() const { return stored_.metadata; }

  // `changed` has GGUF's names for views of placeholders, and `patches` lie on those. Throws FormatError if
  // they do not fit the model.
  AdapterWeights bind(const Checkpoint& changed, const Patches& patches) const;

  // Adapters may carry a copy of a tensor. Throws UnsupportedError, with `name`, unless it is the model's
  // own.
  void require_unchanged(const Checkpoint& copies, const std::string& name) const;

 private:
  const Tensor* find(const std::string& name) const;
  bool is_skipped(const std::string& name) const;
  const Tensor* counterpart(const Tensor& changed, std::string_view origin) const;

  const Model& model_;
  Checkpoint stored_;
};

}  // namespace suri
