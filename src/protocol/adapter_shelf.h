#pragma once

#include <mutex>

#include "engine/adapters.h"
#include "protocol/fields.h"

namespace suri {

// An adapter that is still to be loaded.
struct AdapterFile {
  Adapter::Kind kind = Adapter::Kind::kLora;
  std::string path;
  float scale = 1;
  LayerRange layers;  // of a control vector
};

std::vector<AdapterUse> load_adapters(const Context& context, std::span<const AdapterFile> files);

// The adapters that requests may name by id, and those that apply if they name none. It keeps only the latter
// in memory. Any thread may call it.
class AdapterShelf {
 public:
  // Returns the id. Each kind counts from 0.
  int add(const std::shared_ptr<const Adapter>& adapter);

  std::vector<AdapterUse> defaults() const;
  void set_defaults(std::vector<AdapterUse> uses);  // throws for a scale that is not finite

  // Of a list `[{id, scale}]`.
  std::vector<AdapterUse> read_uses(const Json& list, const std::string& field, Adapter::Kind kind) const;

  // `lora` and `control_vectors` each take the place of the defaults of their kind.
  enum class EmptyList { kMeansNone, kMeansDefaults };  // llama-server takes it as the latter
  AdapterMix read_mix(Fields& body, EmptyList empty = EmptyList::kMeansNone) const;

 private:
  std::shared_ptr<const Adapter> find(Adapter::Kind kind, int id) const;

  mutable std::mutex mutex_;
  std::vector<std::weak_ptr<const Adapter>> by_kind_[2];
  std::vector<AdapterUse> defaults_;
};

}  // namespace suri
