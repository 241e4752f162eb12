#include "vision/vision.h"

#include "base/naming_errors.h"
#include "base/range.h"
#include "models/identity.h"
#include "vision/family.h"
#include "vision/patch_encoder.h"
#include "vision/projector.h"

namespace suri {
namespace {

struct RecordedEncoder {
  Program program;
  Recipe recipe;

  int part_width() const { return program.passes.at(PassId::kProject).output_width() / recipe.taps; }
};

Checkpoint import_projector(const Checkpoint& folder) {
  const VisionFamily& family = family_of_folder(folder.metadata);
  if (!has_tower(folder)) throw FormatError("the folder has no weights of a vision encoder");
  const TowerFiles files(folder);
  TowerImporter importer(files);
  family.import(importer);
  return importer.finish_projector(family.projector_type);
}

RecordedEncoder record_encoder(const Checkpoint& projector, const VisionOptions& options,
                               const Model* language) {
  const VisionFamily& family = family_of_projector(projector.metadata);
  Metadata keys = projector.metadata;
  keys.set(fmt::format("{}.context_length", kVisionKeys),
           int64_t{kMaxTilePatches});  // ModelBuilder needs one
  EncoderBuilder builder(projector, keys, options, language);
  family.build(builder);
  return {builder.finish().program, std::move(builder.recipe)};
}

// What a language model's program takes from a picture's tokens.
struct PictureInputs {
  int embedding = 0;
  int parts = 1;  // of that width: the embedding, and those that layers add
  bool has_axes = false;
};

PictureInputs picture_inputs(const Model& model) {
  PictureInputs inputs;
  for (const Node& node : model.program.passes.at(PassId::kLogits).nodes) {
    const auto* embed = std::get_if<op::Embed>(&node.op);
    const auto* angles = std::get_if<op::RopeAngles>(&node.op);
    if (embed != nullptr && embed->index == op::Embed::Index::kToken) inputs.embedding = node.width;
    if (angles != nullptr && !angles->axes.empty()) inputs.has_axes = true;
    if (std::holds_alternative<op::Injected>(node.op)) ++inputs.parts;
  }
  return inputs;
}

void check_fit(const RecordedEncoder& encoder, const Model& model) {
  if (!model.generates() || model.decoder_start)
    throw ArgumentError("pictures need a decoder that generates text, which {} is not", model.path);
  const PictureInputs inputs = picture_inputs(model);
  const auto refuse = [&](const std::string& given, const std::string& taken) {
    throw ArgumentError("the projector is for another model: it gives {}, but {} takes {}", given, model.path,
                        taken);
  };
  if (encoder.part_width() != inputs.embedding)
    refuse(fmt::format("embeddings of {} values", encoder.part_width()), std::to_string(inputs.embedding));
  if (encoder.recipe.taps != inputs.parts)
    refuse(fmt::format("{} deepstack layers", encoder.recipe.taps - 1), std::to_string(inputs.parts - 1));
  if (encoder.recipe.has_axes && !inputs.has_axes) refuse("positions of three axes", "one");
}

}  // namespace

void check_vision_options(const VisionOptions& options) {
  check_range("the most tokens of a picture", options.most_tokens, 0);
  check_range("the fewest tokens of a picture", options.least_tokens, 0,
              options.most_tokens > 0 ? options.most_tokens : std::numeric_limits<int>::max());
}

bool has_vision(const Checkpoint& checkpoint) {
  if (checkpoint.format == CheckpointFormat::kGguf)
    return find_family_of_projector(checkpoint.metadata) != nullptr;
  return find_family_of_folder(checkpoint.metadata) != nullptr && has_tower(checkpoint);
}

std::shared_ptr<const Vision> build_vision(const Checkpoint& checkpoint, const Model& model,
                                           const VisionOptions& options) {
  check_vision_options(options);
  return naming_errors(checkpoint.path, [&] {
    const Checkpoint projector =
        checkpoint.format == CheckpointFormat::kGguf ? checkpoint : import_projector(checkpoint);
    RecordedEncoder encoder = record_encoder(projector, options, &model);
    check_fit(encoder, model);
    return make_patch_encoder(std::move(encoder.program), std::move(encoder.recipe),
                              sample_identity(describe_identity(projector, {}), projector.tensors()));
  });
}

Checkpoint export_projector(const Checkpoint& folder, const std::vector<std::string>& overrides) {
  return naming_errors(folder.path, [&] {
    Checkpoint projector = import_projector(folder);
    const RecordedEncoder encoder = record_encoder(projector, {}, nullptr);
    // llama.cpp wants stated what suri learns from the tensors.
    Metadata& keys = projector.metadata;
    keys.set("clip.vision.projection_dim", int64_t{encoder.part_width()});
    keys.set("clip.vision.feed_forward_length", projector.get("v.blk.0.ffn_up.weight").rows());
    for (const std::string& assignment : overrides) keys.apply_override(assignment);
    record_encoder(projector, {}, nullptr);
    return projector;
  });
}

}  // namespace suri
