// /lora-adapters.
#include <nlohmann/json.hpp>

#include "server/routes/routes.h"

namespace suri::server {

HttpResponse list_adapters(Call& call) {
  const std::vector<AdapterUse> applied = call.service.adapters.defaults();
  Json list = Json::array();
  for (const auto& [adapter, first_scale] : call.service.loaded_adapters) {
    if (adapter->kind != Adapter::Kind::kLora) continue;
    const auto use = std::ranges::find(applied, adapter, &AdapterUse::adapter);
    const float scale = use == applied.end() ? 0 : use->scale;
    list.push_back({{"id", list.size()},
                    {"path", adapter->path},
                    {"scale", Json::parse(fmt::format("{}", scale))},  // 0.8, not 0.800000011920929
                    {"task_name", ""},
                    {"prompt_prefix", ""}});
  }
  return {200, dump(list)};
}

// Those that the list leaves out get the scale 0. Requests that have begun keep their adapters.
HttpResponse set_adapters(Call& call) {
  Service& service = call.service;
  std::vector<AdapterUse> uses =
      service.adapters.read_uses(call.body.require("lora"), "lora", Adapter::Kind::kLora);
  std::ranges::copy_if(service.loaded_adapters, std::back_inserter(uses),
                       [](const AdapterUse& use) { return use.adapter->kind != Adapter::Kind::kLora; });
  service.adapters.set_defaults(std::move(uses));
  return {200, R"({"success":true})"};
}

}  // namespace suri::server
