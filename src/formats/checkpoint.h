#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "formats/metadata.h"
#include "formats/tensor.h"

namespace suri {

enum class CheckpointFormat { kGguf, kHuggingFace };

// A model's settings and tensors, under the names that its format gives them.
class Checkpoint {
 public:
  CheckpointFormat format = CheckpointFormat::kGguf;
  std::string path;                // the GGUF file (its first shard), or the folder
  std::vector<std::string> files;  // those that hold tensors
  Metadata metadata;               // the GGUF header, or config.json
  Metadata generation;             // generation_config.json, where there is one

  // In the order in which they were added.
  const std::vector<Tensor>& tensors() const { return tensors_; }
  const Tensor* find(std::string_view name) const;
  std::vector<std::string> names_with(std::string_view prefix) const;
  const Tensor& get(std::string_view name) const;  // throws FormatError
  void add(Tensor tensor);                         // throws FormatError if the name is taken
  void add_file(std::string file, std::vector<Tensor> file_tensors);

 private:
  std::vector<Tensor> tensors_;
  std::map<std::string, size_t, std::less<>> index_;
};

// Opens a GGUF file (any of its shards) or a Hugging Face folder, reading and checking only headers.
Checkpoint open_checkpoint(const std::string& path);

// The same with keys replaced, each by "KEY=TYPE:VALUE". A folder takes only the samplers' settings here, and
// the rest when its model is built.
Checkpoint open_checkpoint(const std::string& path, std::span<const std::string> overrides);

}  // namespace suri
