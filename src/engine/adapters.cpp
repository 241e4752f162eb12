#include "engine/adapters.h"

#include <algorithm>
#include <bit>
#include <climits>
#include <cmath>

#include "base/error.h"
#include "base/hash.h"
#include "engine/context.h"
#include "models/adapters/adapter_files.h"

namespace suri {
namespace {

// State files hold it, so it must stay the same for the same adapter.
uint64_t adapter_digest(const AdapterWeights& weights) {
  std::vector<uint64_t> parts;
  const auto add = [&](const std::vector<float>& values) {
    parts.push_back(hash_bytes(values.data(), sizeof(float) * values.size()));
  };
  for (const auto* changes : {&weights.products, &weights.tables}) {
    parts.push_back(changes->size());
    for (const LowRankChange& change : *changes) {
      parts.push_back(change.weight);
      parts.push_back(change.part);
      add(change.gains);
      add(change.down);
      add(change.up);
    }
  }
  for (const auto& [layer, direction] : weights.directions) {
    parts.push_back(layer);
    add(direction);
  }
  return hash_bytes(parts.data(), sizeof(uint64_t) * parts.size());
}

std::shared_ptr<const Adapter> load_into(const Context& context, Adapter::Kind kind, const std::string& path,
                                         AdapterWeights weights) {
  const uint64_t digest = adapter_digest(weights);
  return std::make_shared<const Adapter>(
      Adapter{kind, path, digest, &context, context.executor().load_adapter(std::move(weights))});
}

}  // namespace

std::shared_ptr<const Adapter> load_lora(const Context& context, const std::string& path) {
  return load_into(context, Adapter::Kind::kLora, path,
                   read_lora(context.model(), path, context.vision() != nullptr));
}

std::shared_ptr<const Adapter> load_control_vector(const Context& context, const std::string& path,
                                                   LayerRange layers) {
  return load_into(context, Adapter::Kind::kControlVector, path,
                   read_control_vector(context.model(), path, layers));
}

AdapterMix::AdapterMix(std::vector<AdapterUse> uses) : uses_(std::move(uses)) {
  for (const auto& [adapter, scale] : uses_) {
    if (!std::isfinite(scale)) throw ArgumentError("{}: the scale {} is not finite", adapter->path, scale);
    if (std::abs(scale) > kMaxAdapterScale)
      throw ArgumentError("{}: the scale {} is past the limit of ±{}", adapter->path, scale,
                          kMaxAdapterScale);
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
