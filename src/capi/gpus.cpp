#include "capi/gpus.h"

#include <nlohmann/json.hpp>

#include "base/ascii.h"
#include "base/range.h"
#include "engine/devices.h"

namespace suri::capi {
namespace {

std::vector<std::string> device_names_in(std::string_view list) {
  if (list == "none") return {};
  std::vector<std::string> names = split_at(list, ",");
  if (std::ranges::count(names, "") > 0)
    throw ArgumentError("devices: {} has an empty name; for no GPU, give none", quote(list));
  return names;
}

Json describe_gpu(const GpuInfo& gpu) {
  const char* hardware = gpu.shares_memory ? "integrated" : "discrete";
  return {{"name", gpu.name},
          {"description", gpu.description},
          {"kind", gpu.is_software ? "software" : hardware},
          {"memory", gpu.total_bytes},
          {"free_memory", gpu.free_bytes},
          {"refusal", gpu.refusal.empty() ? Json() : Json(gpu.refusal)}};
}

}  // namespace

GpuOptions gpu_options_of(const suri_load_options& given) {
  check_range("max_gpu_layers", given.max_gpu_layers, 0);
  check_range("cpu_expert_layers", given.cpu_expert_layers, 0);
  GpuOptions made{.cpu_expert_layers = given.cpu_expert_layers,
                  .takes_vision = !given.projector_on_cpu,
                  .takes_draft_model = !given.draft_on_cpu};
  if (given.devices != nullptr) made.devices = device_names_in(given.devices);
  if (given.max_gpu_layers > 0) made.layers = given.max_gpu_layers;
  if (given.no_gpu_layers) made.layers = 0;
  if (given.gpu_spare_bytes != 0) made.spare_bytes = std::max<int64_t>(given.gpu_spare_bytes, 0);
  for (const float share : required_span(given.tensor_split, given.tensor_split_count, "tensor_split")) {
    check_range("a share of tensor_split", share, 0);
    made.shares.push_back(share);
  }
  for (const char* text :
       required_span(given.tensor_overrides, given.tensor_override_count, "tensor_overrides"))
    made.overrides.push_back(required_text(text, "an item of tensor_overrides"));
  return made;
}

void add_gpu_facts(const ContextPlan& plan, Json& facts) {
  Json gpus = Json::array();
  int layers = 0;
  for (const GpuShare& gpu : plan.gpus) {
    if (gpu.total() == 0) continue;
    layers += gpu.layers;
    gpus.push_back({{"name", gpu.name},
                    {"layers", gpu.layers},
                    {"room", gpu.room},
                    {"bytes",
                     {{"weights", gpu.weights},
                      {"cache", gpu.cache},
                      {"scratch", gpu.scratch},
                      {"others", gpu.others},
                      {"total", gpu.total()}}}});
  }
  facts["gpu_layers"] = layers;
  facts["gpus"] = std::move(gpus);
}

}  // namespace suri::capi

suri_status suri_list_devices(suri_buffer** out) {
  using namespace suri;
  return capi::produce(out, [] {
    Json devices = Json::array();
    for (const GpuInfo& gpu : list_gpus()) devices.push_back(capi::describe_gpu(gpu));
    return capi::json_buffer({{"devices", std::move(devices)}});
  });
}
