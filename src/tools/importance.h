#pragma once

#include <map>
#include <string>
#include <vector>

#include "graph/backend.h"
#include "tools/gguf_content.h"

namespace suri {

// How large the inputs of each matrix are on some text: what an importance file holds.
struct Importance {
  std::map<std::string, InputTally> tallies;  // by tensor name
  std::vector<std::string> datasets;
  int64_t chunks = 0;
  int64_t chunk_tokens = 0;
  std::string origin = "the importance file";  // or its path

  // Throws FormatError if a tensor's tally has another size here.
  void add(const std::string& name, const InputTally& tally);
  void add(const Importance& other);

  // The mean square of each column, for each of the tensor's experts; empty if it has no tally. An expert
  // that was never used gets the mean of the others.
  std::vector<float> for_tensor(const Tensor& tensor) const;
};

// A GGUF file, or one in llama.cpp's older format.
Importance read_importance(const std::string& path);

// What to write at `path`, which an error names.
GgufContent importance_content(const std::string& path, const Importance& importance);

}  // namespace suri
