#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "formats/tensor.h"

// A model's matrices reach its program through views that cut, stack, reorder and transpose them. A low-rank
// change is noted on the tensors behind one view and read back through another, so it needs no names or rules
// of its own.
namespace suri {

// The two narrow matrices of a LoRA.
struct Factors {
  std::string name;  // in the adapter's file
  int rank = 0;
  float gain = 1;
  std::vector<float> inputs;   // [columns][rank]
  std::vector<float> outputs;  // [rows][rank]

  int64_t columns() const { return std::ssize(inputs) / rank; }
  int64_t rows() const { return std::ssize(outputs) / rank; }
};

using FactorsByPart = std::vector<std::shared_ptr<const Factors>>;

// Adds the product of its row's vector and its column's, each of the factors' rank, to each value of a
// matrix.
struct Patch {
  enum class Use { kAny, kTable, kProduct };  // tells the two uses of a tied embedding apart

  std::shared_ptr<const Factors> factors;
  Use use = Use::kAny;
  int64_t first_row = 0;
  std::vector<const float*> rows;  // null where it adds nothing
  std::vector<const float*> columns;
};

// A tensor has a matrix for each expert or head.
inline int64_t part_rows(const Tensor& tensor) { return tensor.shape.size() > 1 ? tensor.shape[1] : 1; }
inline int part_count(const Tensor& tensor) { return static_cast<int>(tensor.rows() / part_rows(tensor)); }

// Whether the part's rows are columns of the tensor behind it.
bool is_transposed(const Tensor& view, int part);

class Patches {
 public:
  // A new tensor of the shape that the factors change, with them on it.
  Tensor add_placeholder(const std::string& name, const FactorsByPart& parts, bool transposed = false);

  void add(const Tensor& view, int part, const Patch& patch);
  std::vector<Patch> on(const Tensor& view, int part) const;

  // For messages: that of some factors behind the view, or else its own.
  std::string name_on(const Tensor& view) const;

 private:
  std::map<const RowSource*, std::vector<Patch>> by_source_;
};

}  // namespace suri
