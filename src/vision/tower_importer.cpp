#include "vision/tower_importer.h"

#include <cmath>
#include <filesystem>

#include "base/error.h"
#include "base/folder.h"
#include "formats/config_json.h"
#include "models/activation_names.h"
#include "vision/encoder_builder.h"

namespace suri {
namespace {

// transformers 5 keeps the settings in processor_config.json, and looks there first.
Metadata read_image_processor(const std::filesystem::path& folder) {
  std::error_code ignored;
  const auto read = [&](const char* name) {
    const std::filesystem::path file = in_folder(folder, name);
    const bool is_there = std::filesystem::exists(std::filesystem::symlink_status(file, ignored));
    return is_there ? read_config_json(file) : Metadata(file);
  };
  constexpr std::string_view kNested = "image_processor.";
  const Metadata whole = read("processor_config.json");
  Metadata nested(whole.source());
  for (const auto& [key, value] : whole.entries()) {
    if (key.starts_with(kNested)) nested.set(key.substr(kNested.size()), value);
  }
  return nested.entries().empty() ? read("preprocessor_config.json") : nested;
}

// Empty for a tensor of the language model.
std::string_view name_in_tower(std::string_view name) {
  const auto strip = [&](std::string_view prefix) {
    const bool has_it = name.starts_with(prefix);
    if (has_it) name.remove_prefix(prefix.size());
    return has_it;
  };
  strip("model.");
  const bool is_in_tower = strip("vision_tower.");
  const bool is_seeing = strip("vision_model.") || strip("visual.") || is_in_tower;
  return is_seeing || name.starts_with("multi_modal_projector.") || name.starts_with("connector.") ? name
                                                                                                   : "";
}

}  // namespace

bool has_tower(const Checkpoint& folder) {
  return std::ranges::any_of(folder.tensors(),
                             [](const Tensor& tensor) { return !name_in_tower(tensor.name).empty(); });
}

TowerFiles::TowerFiles(const Checkpoint& folder) {
  tower.path = folder.path;
  tower.files = folder.files;
  tower.metadata = folder.metadata;
  for (Tensor tensor : folder.tensors()) {
    tensor.name = std::string(name_in_tower(tensor.name));
    if (!tensor.name.empty()) tower.add(std::move(tensor));
  }
  processor.metadata = read_image_processor(folder.path);
}

TowerImporter::TowerImporter(const TowerFiles& files)
    : Importer(files.tower, kVisionKeys), processor_(files.processor, kVisionKeys) {}

void TowerImporter::set_whole(std::string key, MetaValue value) {
  whole_keys_.set(std::move(key), std::move(value));
}

void TowerImporter::import_clip_tower(const TowerDefaults& defaults) {
  require("vision_config.num_channels", int64_t{3});
  set("embedding_length", count("vision_config.hidden_size", defaults.width));
  set("block_count", count("vision_config.num_hidden_layers", defaults.layers));
  set("attention.head_count", count("vision_config.num_attention_heads", defaults.heads));
  set("image_size", count("vision_config.image_size", defaults.image_size));
  set("patch_size", count("vision_config.patch_size", defaults.patch_size));
  copy("attention.layer_norm_epsilon", "vision_config.layer_norm_eps", defaults.epsilon);
  import_tower_activation(defaults.activation);

  rename("embeddings.class_embedding", "v.class_embd");
  rename("embeddings.patch_embedding", "v.patch_embd");
  rename("embeddings.position_embedding", "v.position_embd");
  rename("pre_layrnorm", "v.pre_ln");
  rename("post_layernorm", "v.post_ln");
  rename("encoder.layers.#.layer_norm1", "v.blk.#.ln1");
  rename("encoder.layers.#.layer_norm2", "v.blk.#.ln2");
  for (const std::string part : {"q", "k", "v", "out"})
    rename("encoder.layers.#.self_attn." + part + "_proj", "v.blk.#.attn_" + part);
  rename("encoder.layers.#.mlp.fc1", "v.blk.#.ffn_up");
  rename("encoder.layers.#.mlp.fc2", "v.blk.#.ffn_down");
  // A buffer that older versions saved, and SigLIP's pooling, which no projector reads.
  drop("embeddings.position_ids");
  drop("head.");
}

void TowerImporter::import_tower_activation(std::string_view usual) {
  constexpr std::string_view kKey = "vision_config.hidden_act";
  const auto name = config().get(kKey, std::string(usual));
  if (name == "quick_gelu") return;
  const std::optional<Activation> function = find_activation(name);
  if (function != Activation::kSilu && function != Activation::kGeluTanh && function != Activation::kGeluErf)
    refuse(kKey);
  set_whole(function == Activation::kSilu ? "clip.use_silu" : "clip.use_gelu", true);
  if (function == Activation::kGeluErf) set(kActivationKey, name);
}

std::vector<double> TowerImporter::channel_values(const std::string& key, std::vector<double> usual) const {
  const MetaValue* value = processor_.config().find_value(key);
  // A list with anything but numbers is read as keys of its own.
  for (const char* index : {".0", ".1", ".2"}) {
    if (processor_.config().contains(key + index))
      throw FormatError("{}: {} must hold only numbers", processor_.config().source(), key);
  }
  if (value == nullptr) return usual;
  if (const auto* reals = std::get_if<std::vector<double>>(value)) return *reals;
  if (const auto* whole = std::get_if<std::vector<int64_t>>(value)) return {whole->begin(), whole->end()};
  usual.assign(3, processor_.config().get<double>(key));
  return usual;
}

void TowerImporter::import_pixel_steps(Normalisation usual) {
  const Metadata& steps = processor_.config();
  processor_.require("do_resize", true);
  processor_.require("do_rescale", true);
  if (!(std::abs(steps.get("rescale_factor", 1 / 255.0) * 255 - 1) < 1e-6))
    processor_.refuse("rescale_factor");
  if (const auto resample = steps.find<int64_t>("resample")) {
    if (*resample < 1 || *resample > 3) processor_.refuse("resample");
    set(kResampleKey, *resample);
  }
  using Values = std::vector<double>;
  const bool normalises = steps.get("do_normalize", true);
  const bool is_clip = usual == Normalisation::kClip;
  const Values mean = is_clip ? Values{0.48145466, 0.4578275, 0.40821073} : Values(3, 0.5);
  const Values deviation = is_clip ? Values{0.26862954, 0.26130258, 0.27577711} : Values(3, 0.5);
  set("image_mean", normalises ? channel_values("image_mean", mean) : Values(3, 0.0));
  set("image_std", normalises ? channel_values("image_std", deviation) : Values(3, 1.0));
}

void TowerImporter::require_of_processor(std::string_view key, int64_t value) const {
  const auto found = processor_.config().get(key, value);
  if (found == value) return;
  throw UnsupportedError("{}: {} is {}, but the vision_config needs {}", processor_.config().source(), key,
                         found, value);
}

Checkpoint TowerImporter::finish_projector(std::string_view type) {
  Checkpoint projector = finish();
  Metadata& keys = projector.metadata;
  for (const auto& [key, value] : whole_keys_.entries()) keys.set(key, value);
  keys.set("general.architecture", std::string("clip"));
  keys.set("clip.has_vision_encoder", true);
  keys.set("clip.projector_type", std::string(type));
  return projector;
}

}  // namespace suri
