#include "engine/adapters.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/error.h"
#include "base/hash.h"

namespace suri {

std::shared_ptr<const Adapter> load_lora(const Context& /*context*/, const std::string& path) {
  throw UnsupportedError("{}: adapters are not supported", path);
}

std::shared_ptr<const Adapter> load_control_vector(const Context& /*context*/, const std::string& path,
                                                   std::optional<LayerRange> /*layers*/) {
  throw UnsupportedError("{}: control vectors are not supported", path);
}

AdapterMix::AdapterMix(std::vector<AdapterUse> uses) : uses_(std::move(uses)) {
  for (const auto& [adapter, scale] : uses_) {
    if (!std::isfinite(scale)) throw ArgumentError("{}: the scale {} is not finite", adapter->path, scale);
  }
  std::erase_if(uses_, [](const AdapterUse& use) { return use.scale == 0; });
  std::ranges::sort(uses_, {},
                    [](const AdapterUse& use) { return std::pair(use.adapter->digest, use.scale); });
  for (const auto& [adapter, scale] : uses_) {
    scaled_.push_back({adapter->loaded.get(), scale});
    const uint64_t parts[] = {key_, adapter->digest, std::bit_cast<uint32_t>(scale)};
    key_ = hash_bytes(parts, sizeof parts) | 1;
  }
}

}  // namespace suri
