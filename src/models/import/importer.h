#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "formats/checkpoint.h"

namespace suri {

// Translates a Hugging Face checkpoint into GGUF's keys and tensor names. No tensor is read.
//
// Tensor names are given without the base model's prefix ("model." or "transformer."), which checkpoints
// may or may not have. In a name, # stands for the index of any layer.
class Importer {
 public:
  using Change = std::function<Tensor(const Tensor&)>;

  // Of a part, such as the matrices that an adapter changes, any tensor may be missing, and so may any count
  // of the config. Only the tensors that come of it mean anything.
  enum class Extent { kWhole, kPart };

  Importer(const Checkpoint& folder, std::string_view architecture, Extent extent = Extent::kWhole);

  const Metadata& config() const { return config_; }
  const Metadata& generation_config() const { return folder_.generation; }

  // What transformers takes for the keys that the config leaves out.
  void assume(std::initializer_list<std::pair<std::string_view, MetaValue>> defaults);
  // The same, where null turns the thing off.
  void assume_unless_null(const std::string& config_key, const MetaValue& value);

  // For a model that may be wrapped with a vision tower: keeps its text_config, and its tensors without
  // their "language_model." prefix. The towers and their projectors are dropped.
  void unwrap_language_model();
  bool is_unwrapped() const { return is_unwrapped_; }

  // Gives a key that the config lacks the value of another, which is its older name.
  void also_known_as(std::string_view config_key, std::string_view other_key);

  // Removes the prefix from the tensors that have it, or gives them another.
  void strip_prefix(std::string_view prefix, const std::string& other = {});

  bool has(const std::string& name) const { return left_.contains(name); }

  bool has_any(std::string_view name) const;  // in any layer

  // A whole number of the config, from 1 to kMaxWidth.
  int64_t count(std::string_view config_key, std::optional<int64_t> fallback = {}) const;

  // `key` is GGUF's, without the architecture's prefix.
  void set(std::string_view key, MetaValue value);
  void copy(std::string_view key, std::string_view config_key);  // if the config has it
  void copy(std::string_view key, std::string_view config_key, MetaValue fallback);

  // Throws UnsupportedError if the config has the key with any other value.
  void require(std::string_view config_key, const MetaValue& value) const;
  [[noreturn]] void refuse(std::string_view config_key) const;

  // Moves FROM.weight and FROM.bias, or the tensor named just FROM, where they exist. Old checkpoints
  // call the first two gamma and beta.
  void rename(std::string_view from, std::string_view to);

  // Moves the upper and the lower half of the matrix FROM.weight.
  void halve(std::string_view from, std::string_view upper, std::string_view lower);

  // Changes tensors that were moved, known by their whole new name.
  void change(std::string_view name, const Change& change);

  // Moves the even and the odd rows of the tensor named just FROM, after `change`, to tensors named just so.
  void unzip(std::string_view from, std::string_view even, std::string_view odd, const Change& change);

  // Stacks a tensor for each expert, whose index stands as *, into one.
  void stack_experts(std::string_view from, std::string_view to, int64_t experts);

  // Drops the tensors whose names start so.
  void drop(std::string_view prefix);

  void add(Tensor tensor);

  // Throws UnsupportedError if a tensor is left over.
  Checkpoint finish();

 private:
  using Tensors = std::map<std::string, Tensor>;

  void move(const std::string& from, const std::string& to);
  void add_missing_experts(const std::string& pattern, int64_t experts);

  const Checkpoint& folder_;
  std::string architecture_;
  Extent extent_;
  Metadata config_;
  Metadata metadata_;
  Tensors left_;
  Tensors moved_;
  bool is_unwrapped_ = false;
};

}  // namespace suri
