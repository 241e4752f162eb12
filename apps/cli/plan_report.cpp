#include "cli/plan_report.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/json.h"

namespace suri::cli {
namespace {

struct DevicePart {
  std::string name;
  int layers = 0;
  uint64_t weights = 0;
  uint64_t in_file = 0;
  uint64_t cache = 0;
  uint64_t snapshots = 0;
  uint64_t scratch = 0;
  uint64_t vision = 0;
  uint64_t draft = 0;
  uint64_t adapters = 0;
  uint64_t program = 0;
  uint64_t available = 0;
  bool shares_memory = false;

  std::vector<std::pair<std::string_view, uint64_t>> sizes() const {
    return {{"weights", weights},
            {"in_file", in_file},
            {"cache", cache},
            {"snapshots", snapshots},
            {"scratch", scratch},
            {"vision", vision},
            {"draft", draft},
            {"adapters", adapters},
            {"program", program},
            {"total", weights + cache + snapshots + scratch + vision + draft + adapters + program},
            {"available", available}};
  }

  void hand_over(const DevicePart& gpu) {
    // A GPU's share of the cache does not tell the snapshots apart.
    if (gpu.cache > 0) cache += std::exchange(snapshots, 0);
    layers -= gpu.layers;
    for (const auto size : {&DevicePart::weights, &DevicePart::cache, &DevicePart::scratch,
                            &DevicePart::vision, &DevicePart::draft})
      this->*size -= gpu.*size;
  }
};

std::vector<DevicePart> parts_by_device(const PlanReport& report) {
  const ContextPlan& plan = report.plan;
  std::vector<DevicePart> parts = {{.name = report.processor,
                                    .layers = report.layers,
                                    .weights = plan.weight_bytes,
                                    .in_file = plan.streamed_bytes,
                                    .cache = plan.cache_bytes,
                                    .snapshots = plan.snapshot_bytes,
                                    .scratch = plan.scratch_bytes,
                                    .vision = plan.vision_bytes,
                                    .draft = plan.draft_bytes,
                                    .adapters = report.adapter_bytes,
                                    .program = report.program_bytes,
                                    .available = report.available_bytes}};
  for (size_t index = 0; index < plan.gpus.size(); ++index) {
    const GpuShare& gpu = plan.gpus[index];
    const uint64_t vision = report.vision_on_gpus.empty() ? 0 : report.vision_on_gpus[index].total();
    parts.push_back({.name = gpu.name,
                     .layers = gpu.layers,
                     .weights = gpu.weights,
                     .cache = gpu.cache,
                     .scratch = gpu.scratch,
                     .vision = vision,
                     .draft = gpu.others - vision,
                     .available = gpu.room,
                     .shares_memory = gpu.shares_memory});
    parts[0].hand_over(parts.back());
  }
  return parts;
}

}  // namespace

void PlanReport::print_text() const {
  fmt::print("context: {} tokens{}, up to {} in one request\n", plan.size,
             plan.cut_to_fit ? " (limited by memory)" : "", plan.capacity.context);
  if (!plan.gpus.empty())
    fmt::print("back end: {}\nsent for each token: {} bytes\n", backend, plan.sent_per_token);
  for (const DevicePart& part : parts_by_device(*this)) {
    fmt::print("{}{}{}\n", part.name,
               plan.gpus.empty() ? "" : fmt::format(": {} of {} layers", part.layers, layers),
               part.shares_memory ? ", in the processor's memory" : "");
    for (const auto& [name, bytes] : part.sizes()) {
      const bool is_optional =
          name == "vision" || name == "draft" || name == "adapters" ||
          (!plan.gpus.empty() && (name == "in_file" || name == "snapshots" || name == "program"));
      if (bytes > 0 || !is_optional)
        fmt::print("  {:10}{:12.1f} MiB\n", name, static_cast<double>(bytes) / (1 << 20));
    }
  }
}

void PlanReport::print_json() const {
  Json object = {{"context", plan.size},      {"max_length", plan.capacity.context},
                 {"parallel", plan.parallel}, {"snapshot_count", plan.snapshots},
                 {"backend", backend},        {"sent_per_token", plan.sent_per_token}};
  for (const DevicePart& part : parts_by_device(*this)) {
    Json device = {{"name", part.name}, {"layers", part.layers}};
    for (const auto& [name, bytes] : part.sizes()) device[std::string(name)] = bytes;
    if (part.shares_memory) device["shares_memory"] = true;
    object["devices"].push_back(std::move(device));
  }
  fmt::print("{}\n", dump(object));
}

}  // namespace suri::cli
