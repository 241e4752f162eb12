#pragma once

#include "capi/boundary.h"
#include "engine/context.h"
#include "protocol/adapter_shelf.h"

struct suri_adapter final : suri::capi::Handle {
  suri_adapter(const suri::Context& context, const std::shared_ptr<suri::AdapterShelf>& shelf,
               const char* path, const suri_adapter_options* options);

  // Weak, so that an adapter does not keep its engine's weights in memory.
  const std::weak_ptr<const suri::AdapterShelf> owner;
  const std::shared_ptr<const suri::Adapter> value;
  const int id;
};

namespace suri::capi {

// Refuses an adapter that was not loaded for the owner of the shelf.
std::vector<AdapterUse> read_adapter_uses(const suri_adapter_use* uses, size_t count,
                                          const AdapterShelf& shelf, const std::string& name);

}  // namespace suri::capi
