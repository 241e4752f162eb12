#pragma once

#include "backends/vulkan/vulkan_backend.h"
#include "engine/plan.h"

namespace suri {

// The most bytes that each GPU may be given, by its name, after it has run out of memory.
using GpuCaps = std::map<std::string, uint64_t>;

int placed_layers(const Model& model);  // with the output as one

// One share for each of `count` parts, which an error calls `parts`. Empty if none above 0 was given.
std::vector<double> given_shares(const GpuOptions& options, size_t count, std::string_view parts);

// The names of the devices that the options choose. Throws for one that is unknown.
std::vector<std::string> gpus_in_use(const GpuOptions& options);

// The back end that runs the model where the options say, as far as the GPUs have room for a useful context.
// It warns if they cannot take what was asked for. The model must outlive it.
std::unique_ptr<Backend> place_model(const Model& model, const ContextOptions& options,
                                     const GpuCaps& caps = {});

}  // namespace suri
