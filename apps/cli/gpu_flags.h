#pragma once

#include "cli/flags.h"
#include "engine/gpu_options.h"

namespace suri::cli {

void print_devices();

// Where a model runs. llama.cpp's variables for these flags are read too.
class GpuFlags {
 public:
  explicit GpuFlags(Flags& flags);
  GpuFlags(const GpuFlags&) = delete;
  GpuFlags& operator=(const GpuFlags&) = delete;

  // It looks for devices only if a flag names or counts them.
  GpuOptions read(bool are_for_ranks) const;

 private:
  void apply_split_mode(GpuOptions& options) const;
  bool offloads_draft(const GpuOptions& options) const;

  std::string layers_ = "auto";
  std::optional<std::string> devices_;
  std::optional<std::string> shares_;
  std::vector<std::string> overrides_;
  bool keeps_all_experts_ = false;
  int expert_layers_ = 0;
  std::vector<int> spare_mib_;
  std::string split_mode_ = "layer";
  int main_gpu_ = 0;
  bool offloads_vision_ = true;
  std::string draft_layers_ = "auto";
  std::optional<std::string> draft_devices_;
};

}  // namespace suri::cli
