#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "formats/checkpoint.h"
#include "tools/check_tensors.h"

namespace suri::cli {

struct TensorTotals {
  int64_t tensors = 0;
  int64_t parameters = 0;
  uint64_t bytes = 0;

  double bits_per_weight() const {
    return parameters == 0 ? 0 : 8 * static_cast<double>(bytes) / static_cast<double>(parameters);
  }
};

// What `suri info` works out from a checkpoint.
struct ModelSummary {
  std::string_view format;
  std::optional<std::string> architecture;
  TensorTotals totals;
  std::map<TensorType, TensorTotals> by_type;
  std::optional<std::vector<TensorFault>> faults;  // if the weights were read
};

// For people: long values are abridged, and nothing from the file can act on the terminal.
void print_info_text(const Checkpoint& checkpoint, const ModelSummary& summary);

// For programs: everything, as one JSON object.
void print_info_json(const Checkpoint& checkpoint, const ModelSummary& summary);

}  // namespace suri::cli
