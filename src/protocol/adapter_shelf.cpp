#include "protocol/adapter_shelf.h"

#include <nlohmann/json.hpp>

namespace suri {

std::vector<AdapterUse> load_adapters(const Context& context, std::span<const AdapterFile> files) {
  std::vector<AdapterUse> uses;
  for (const AdapterFile& file : files) {
    uses.push_back({file.kind == Adapter::Kind::kLora ? load_lora(context, file.path)
                                                      : load_control_vector(context, file.path, file.layers),
                    file.scale});
  }
  return uses;
}

int AdapterShelf::add(const std::shared_ptr<const Adapter>& adapter) {
  const std::lock_guard lock(mutex_);
  auto& known = by_kind_[static_cast<int>(adapter->kind)];
  known.emplace_back(adapter);
  return static_cast<int>(known.size()) - 1;
}

std::vector<AdapterUse> AdapterShelf::defaults() const {
  const std::lock_guard lock(mutex_);
  return defaults_;
}

void AdapterShelf::set_defaults(std::vector<AdapterUse> uses) {
  const AdapterMix checked(uses);
  const std::lock_guard lock(mutex_);
  defaults_.swap(uses);
}

std::shared_ptr<const Adapter> AdapterShelf::find(Adapter::Kind kind, int id) const {
  const std::lock_guard lock(mutex_);
  const auto& known = by_kind_[static_cast<int>(kind)];
  return id >= 0 && id < std::ssize(known) ? known[id].lock() : nullptr;
}

std::vector<AdapterUse> AdapterShelf::read_uses(const Json& list, const std::string& field,
                                                Adapter::Kind kind) const {
  if (!list.is_array()) reject_type(field, "a list", list);
  std::vector<AdapterUse> uses;
  for (const Json& item : list) {
    Fields entry(item, fmt::format("{}[{}]", field, uses.size()));
    const int id = entry.get<int>("id");
    std::shared_ptr<const Adapter> adapter = find(kind, id);
    if (!adapter) {
      reject(entry.name("id"), fmt::format("no {} with the id {} is loaded",
                                           kind == Adapter::Kind::kLora ? "LoRA" : "control vector", id));
    }
    if (std::ranges::find(uses, adapter, &AdapterUse::adapter) != uses.end())
      reject(entry.name("id"), fmt::format("{} is twice in the list", id));
    uses.push_back({std::move(adapter), entry.get<float>("scale")});
  }
  return uses;
}

AdapterMix AdapterShelf::read_mix(Fields& body, EmptyList empty) const {
  std::vector<AdapterUse> uses = defaults();
  const auto replace = [&](const char* key, Adapter::Kind kind) {
    const Json* list = body.find(key);
    if (list == nullptr || (empty == EmptyList::kMeansDefaults && *list == Json::array())) return;
    std::erase_if(uses, [&](const AdapterUse& use) { return use.adapter->kind == kind; });
    std::ranges::move(read_uses(*list, key, kind), std::back_inserter(uses));
  };
  replace("lora", Adapter::Kind::kLora);
  replace("control_vectors", Adapter::Kind::kControlVector);
  return AdapterMix(std::move(uses));
}

}  // namespace suri
