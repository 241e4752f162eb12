#pragma once

#include "models/import/importer.h"

namespace suri {

bool has_tower(const Checkpoint& folder);

// The vision tower and the projector of a folder, without the prefixes that differ between versions of
// transformers, and the settings of its image processor.
struct TowerFiles {
  explicit TowerFiles(const Checkpoint& folder);

  Checkpoint tower;
  Checkpoint processor;  // without tensors; and without keys if the folder has no such file
};

// What transformers assumes where the vision_config of CLIP or SigLIP is silent.
struct TowerDefaults {
  int64_t width = 768;
  int64_t layers = 12;
  int64_t heads = 12;
  int64_t image_size = 224;
  int64_t patch_size = 16;
  double epsilon = 1e-6;
  std::string_view activation = "gelu_pytorch_tanh";
};

enum class Normalisation { kClip, kHalves };

// Translates them into the keys and tensor names of a projector's GGUF file. No tensor is read.
class TowerImporter : public Importer {
 public:
  explicit TowerImporter(const TowerFiles& files);

  const Importer& processor() const { return processor_; }

  void set_whole(std::string key, MetaValue value);

  // The keys of config.json's vision_config, and the tensors, of a tower laid out as CLIP's.
  void import_clip_tower(const TowerDefaults& defaults);

  void import_tower_activation(std::string_view usual);

  // The resampling and the normalisation of the colours. Steps that are left out are refused.
  void import_pixel_steps(Normalisation usual);

  // Refuses a setting of the processor that contradicts the tower's.
  void require_of_processor(std::string_view key, int64_t value) const;

  Checkpoint finish_projector(std::string_view type);

 private:
  std::vector<double> channel_values(const std::string& key, std::vector<double> usual) const;

  Importer processor_;
  Metadata whole_keys_;
};

}  // namespace suri
