#pragma once

#include <map>
#include <set>
#include <string>

#include "graph/program_builder.h"
#include "models/model.h"
#include "models/quant_mix.h"

namespace suri {

// In a shape that is asked for: whatever size the tensor has.
inline constexpr int64_t kAnySize = -1;

// How far quantizing at load may go with a tensor.
enum class Precision {
  kAny,
  kHigh,  // no lower than 8 bits
  kFull,
};

// Hands a checkpoint's tensors to a program. Asking for one checks it, so no other table of tensors exists.
class WeightBinder {
 public:
  WeightBinder(const Checkpoint& checkpoint, const std::optional<std::string>& mix, ProgramBuilder& graph);

  bool has(const std::string& name) const { return checkpoint_.find(name) != nullptr; }

  // The checked tensor, for a caller that reads it or cuts it up.
  Tensor take(const std::string& name, const Shape& shape, Precision precision = Precision::kFull);

  // A tensor that is asked for twice, such as a tied embedding, is bound once.
  WeightId bind(const std::string& name, const Shape& shape, Precision precision = Precision::kFull);

  // Lets the tensors whose names start so go unused.
  void skip(const std::string& prefix);

  // Throws UnsupportedError if a tensor was never asked for, since the result would then be wrong.
  void refuse_unused() const;

  int64_t parameters() const { return parameters_; }
  size_t bytes() const { return bytes_; }

 private:
  Tensor quantized(const Tensor& tensor, Precision precision) const;

  const Checkpoint& checkpoint_;
  std::optional<QuantMix> mix_;
  ProgramBuilder& graph_;
  std::set<std::string> used_;
  std::map<std::string, WeightId> bound_;
  int64_t parameters_ = 0;
  size_t bytes_ = 0;
};

}  // namespace suri
