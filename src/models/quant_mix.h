#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>

#include "formats/tensor.h"

namespace suri {

enum class MatrixRole {
  kEmbedding,
  kOutput,
  kQueryOrKey,
  kValue,
  kAttentionOutput,
  kExpanding,
  kContracting,
  kOther
};

// Which type each of a model's matrices gets under a name such as Q4_K_M. It goes by GGUF's tensor names and
// by shapes alone, so it serves any architecture.
class QuantMix {
 public:
  // `name` is in any case, or is the number that GGUF gives it. Throws ArgumentError, listing the names.
  // With importance known, fewer matrices need a wider type. A pure mix gives all of them its main type.
  QuantMix(std::string_view name, std::span<const Tensor> tensors, bool has_importance = false,
           bool pure = false);

  static std::string names();

  std::string_view name() const;
  int file_type() const;  // for general.file_type
  TensorType main_type() const;

  // Not so are norms, routers, convolutions, learned positions and other small tensors that every value
  // passes.
  static bool is_quantizable(const Tensor& tensor);

  MatrixRole role_of(const Tensor& tensor) const;

  // Whether or not its blocks divide the rows.
  TensorType wanted_type(const Tensor& tensor) const;

  struct Recipe;

 private:
  const Recipe* recipe_;
  bool has_importance_;
  bool pure_;
  bool is_tied_ = true;
  int64_t experts_ = 0;
  bool values_are_few_ = false;  // beside the other matrices, so that a wider type costs little
  // By role: each layer's place among those that have the role.
  std::map<MatrixRole, std::map<int, int>> places_;
};

// `type`, or where its blocks do not divide the rows, the next one up whose blocks do.
TensorType fitting_type(TensorType type, int64_t columns);

}  // namespace suri
