#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "formats/checkpoint.h"

namespace suri {

// Completes an imported folder for llama.cpp, which wants stated what suri learns from the tensors, and has
// one layout where suri takes several. The folder is already checked, and no step may change what it
// computes.
//
// Keys are given without the architecture's prefix. In a tensor's name, # stands for the index of a layer.
class Exporter {
 public:
  using Change = std::function<Tensor(const Tensor&)>;

  explicit Exporter(const Checkpoint& imported);

  Metadata& metadata() { return metadata_; }  // under whole keys
  void rename_architecture(std::string_view name);

  const MetaValue* find(std::string_view key) const;
  int64_t count(std::string_view key) const;  // 0 if missing
  double number(std::string_view key, double fallback = 0) const;
  void set(std::string_view key, MetaValue value);
  void set_if_missing(std::string_view key, MetaValue value);
  void erase(std::string_view key);

  int layers() const { return layers_; }
  const Tensor* tensor(std::string_view name) const;  // of the first layer that has it; or null
  const Tensor* tensor(std::string_view name, int layer) const;
  void add(std::string_view name, Tensor tensor, int layer = 0);
  void remove(std::string_view name);
  void change(std::string_view name, const Change& change);

  // Adds `to` wherever there is `from`.
  void derive(std::string_view from, std::string_view to, const Change& change);

  // What llama.cpp does with this architecture. It takes `value` whatever the key says; it reads a key that
  // it ignores for most; it has no place for these tensors; it has no way to do `what`.
  void assumes(std::string_view key, MetaValue value);
  void reads(std::string_view key);
  void lacks(std::initializer_list<std::string_view> names);
  void cannot(std::string_view what);

  bool keeps_experts_fused = false;

  Checkpoint checkpoint() const;
  std::vector<std::string> departures() const;

 private:
  std::string whole_key(std::string_view key) const;
  bool window_is_idle() const;

  std::string path_;
  std::vector<std::string> files_;
  Metadata metadata_;
  std::string architecture_;
  int layers_;
  std::map<std::string, Tensor, std::less<>> tensors_;
  std::map<std::string, MetaValue, std::less<>> assumed_;
  std::vector<std::string> departures_;
};

}  // namespace suri
