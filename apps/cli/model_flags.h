#pragma once

#include <optional>
#include <string>

#include "cli/gpu_flags.h"
#include "cli/model_source.h"
#include "engine/context.h"

namespace suri::cli {

TensorType named_type(const std::string& name, std::string_view flag);

// The flags of every command that runs a model, except those that `bench` takes lists for.
class ModelFlags {
 public:
  explicit ModelFlags(Flags& flags);
  ModelFlags(const ModelFlags&) = delete;
  ModelFlags& operator=(const ModelFlags&) = delete;

  // -c, -t and --snapshot-ram.
  void add_size_flags(Flags& flags);

  const ModelSource& source() const { return source_; }
  bool given() const { return source_.given(); }
  Checkpoint open() const { return source_.open(); }
  std::string name() const { return source_.name(); }
  ModelOptions model_options(bool drafts = false) const;
  ContextOptions context_options(int planned_ranks = 1) const;

 private:
  void add_rope_flags(Flags& flags);

  ModelSource source_;
  GpuFlags gpu_;
  ContextOptions context_;
  RopeOverrides rope_;
  std::optional<float> frequency_scale_;
  std::optional<std::string> quantize_;
  std::optional<int> batch_;
  std::optional<int> weight_mib_;
  std::optional<int> snapshot_mib_;
  std::string numa_ = "numactl";
  std::string key_type_ = "f16";
  std::string value_type_ = "f16";
};

}  // namespace suri::cli
