#include "vision/encoder_builder.h"

#include <cmath>

#include "base/error.h"
#include "formats/tensor_views.h"
#include "graph/op_width.h"
#include "models/activation_names.h"
#include "models/blocks/feed_forward.h"
#include "models/blocks/heads.h"

namespace suri {
namespace {

constexpr int kMaxTokenSide = 4096;  // pixels

const ModelOptions& plain_model_options() {
  static const ModelOptions options;
  return options;
}

std::array<float, 3> read_channel_values(const Metadata& keys, const std::string& key, double least) {
  const auto* values = keys.find_array<double>(key);
  const auto is_valid = [&](double value) { return value >= least && value < 1e6; };
  if (values == nullptr || values->size() != 3 || !std::ranges::all_of(*values, is_valid))
    throw FormatError("{} must hold a number{} for each of the three colours", key,
                      least > 0 ? " above 0" : "");
  return {static_cast<float>((*values)[0]), static_cast<float>((*values)[1]),
          static_cast<float>((*values)[2])};
}

Value join_all(std::span<const Value> parts) {
  Value all = parts[0];
  for (const Value part : parts.subspan(1)) all = join(all, part);
  return all;
}

}  // namespace

EncoderBuilder::EncoderBuilder(const Checkpoint& projector, const Metadata& keys,
                               const VisionOptions& options, const Model* language)
    : ModelBuilder(projector, Settings(keys, kVisionKeys), plain_model_options()),
      keys_(keys),
      wanted_(options),
      language_(language),
      width_(settings().count("embedding_length")) {
  recipe.patch_size = settings().count("patch_size");
  recipe.mean = read_channel_values(keys, settings().full_key("image_mean"), -1e6);
  recipe.deviation = read_channel_values(keys, settings().full_key("image_std"), 1e-6);
  merge_patches(1);
}

void EncoderBuilder::require_language_model(std::string_view architecture) const {
  if (language_ == nullptr || language_->architecture == architecture) return;
  throw ArgumentError("the projector is for a {} model, but {} is a {} model", architecture, language_->path,
                      language_->architecture);
}

Resampling EncoderBuilder::resampling(Resampling usual) const {
  constexpr Resampling kFromOne[] = {Resampling::kLanczos, Resampling::kBilinear, Resampling::kBicubic};
  const auto number = settings().find<int64_t>(kResampleKey);
  if (!number) return usual;
  if (*number < 1 || *number > std::ssize(kFromOne))
    throw UnsupportedError("{} = {} is not supported", settings().full_key(kResampleKey), *number);
  return kFromOne[*number - 1];
}

void EncoderBuilder::merge_patches(int merge) {
  if (int64_t{merge} * recipe.patch_size > kMaxTokenSide) {
    throw LimitError("{} patches of {} pixels are over the limit of {} pixels for the side of a token", merge,
                     recipe.patch_size, kMaxTokenSide);
  }
  recipe.merge = merge;
}

void EncoderBuilder::limit_tiles(int most_tokens) {
  const int most = std::min(kMaxTilePatches / (recipe.merge * recipe.merge),
                            kMaxTilePixels / (recipe.token_side() * recipe.token_side()));
  if (most_tokens > most)
    throw LimitError("a tile of {} tokens is over this encoder's limit of {}", most_tokens, most);
  recipe.most_tile_tokens = most_tokens;
}

int EncoderBuilder::use_square_tiles() {
  const int side = settings().count("image_size");
  const int patches = side / recipe.patch_size;
  if (side > kMaxTokenSide)
    throw LimitError("{} is {}, over the limit of {}", settings().full_key("image_size"), side,
                     kMaxTokenSide);
  if (patches == 0 || patches % recipe.merge != 0) {
    throw FormatError("{} is {}, but its {} patches do not make whole tokens of {}",
                      settings().full_key("image_size"), side, patches, recipe.merge);
  }
  limit_tiles((patches / recipe.merge) * (patches / recipe.merge));
  recipe.places_side = patches;
  return side;
}

void EncoderBuilder::refuse_other_token_counts() const {
  const int tokens = recipe.most_tile_tokens;
  const bool too_few = tokens < wanted_.least_tokens;
  if (!too_few && (wanted_.most_tokens == 0 || tokens <= wanted_.most_tokens)) return;
  throw ArgumentError("this encoder makes {} tokens of a tile, so it cannot keep a {} of {}", tokens,
                      too_few ? "minimum" : "maximum", too_few ? wanted_.least_tokens : wanted_.most_tokens);
}

// A convolution whose stride is its size is a matrix.
Value EncoderBuilder::project_patches(const std::string& name, Value patches, WeightId bias) {
  Tensor kernel = tensor(name, {recipe.patch_size, recipe.patch_size, 3, width_});
  if (type_info(kernel.type).block_size > 1) kernel = convert(kernel, TensorType::kF32);
  const WeightId matrix = graph().add_weight(reshape(kernel, {patches.width(), width_}));
  return graph().add(op::MatMul{matrix, bias}, {patches});
}

void EncoderBuilder::read_places() {
  if (has_tensor("v.class_embd")) recipe.class_embedding = tensor("v.class_embd", {width_});
  const std::string name = "v.position_embd.weight";
  if (recipe.places_side == 0) {
    const int64_t rows = tensor(name, {width_, kAnySize}).rows();
    recipe.places_side = static_cast<int>(std::lround(std::sqrt(static_cast<double>(rows))));
  }
  recipe.places = tensor(name, {width_, recipe.leading_rows() + recipe.places_side * recipe.places_side});
}

Value EncoderBuilder::embed_patches(bool learns_places) {
  const Value patches = graph().add(op::Hidden{3 * recipe.patch_size * recipe.patch_size});
  const WeightId offsets = has_tensor("v.class_embd") ? kAbsent : bias("v.patch_embd", width_);
  Value x = project_patches("v.patch_embd.weight", patches, offsets);
  // An encoder of videos takes two frames at once, and a picture is both.
  if (has_tensor("v.patch_embd.weight.1")) x += project_patches("v.patch_embd.weight.1", patches, kAbsent);
  if (learns_places) {
    read_places();
    x += graph().add(op::Injected{0, width_});
  }
  return has("v.pre_ln") ? layer_norm("v.pre_ln", x) : x;
}

Value EncoderBuilder::feed_forward(const Layer& layer, Value x) const {
  // Older files have the two names the wrong way round, which the shapes show.
  const bool swapped = layer.tensor("ffn_up.weight", {kAnySize, kAnySize}).columns() != x.width();
  const Value inner = layer.linear(swapped ? "ffn_down" : "ffn_up", x, kAnySize);
  const bool uses_gelu = keys_.get("clip.use_gelu", false);
  const bool uses_silu = keys_.get("clip.use_silu", false);
  if (uses_gelu && uses_silu) throw FormatError("clip.use_gelu and clip.use_silu are both set");
  const Value activated =
      uses_gelu || uses_silu
          ? activate(ffn_activation(layer, uses_gelu ? Activation::kGeluTanh : Activation::kSilu), inner)
          : gate(Activation::kSigmoid, inner * kSwishSlope, inner);  // CLIP's "quick" GELU
  return layer.linear(swapped ? "ffn_up" : "ffn_down", activated, x.width());
}

Value EncoderBuilder::transform(const Layer& layer, Value x, const op::RopeAngles* turns) {
  Heads heads = project_heads(layer, layer.layer_norm("ln1", x));
  if (turns != nullptr) rotate_heads(heads, RopeStyle::kHalves, *turns);
  const Value mixed =
      attend(layer, heads, {Retention::Kind::kStep}, {.scale = score_scale(layer, heads.shape)});
  x += layer.linear("attn_out", mixed, width_);
  return x + feed_forward(layer, layer.layer_norm("ln2", x));
}

Value EncoderBuilder::transform_all(Value x) {
  for (const Layer& layer : layers("v.blk")) x = transform(layer, x);
  return has("v.post_ln") ? layer_norm("v.post_ln", x) : x;
}

void EncoderBuilder::end_encoder(std::span<const Value> states) {
  recipe.taps = static_cast<int>(states.size());
  const int64_t merged_width = int64_t{width_} * recipe.taps * recipe.merge * recipe.merge;
  if (merged_width > kMaxWidth)
    throw LimitError("a token's patches have {} values, over the limit of {}", merged_width, kMaxWidth);
  graph().add_pass(PassId::kHidden, join_all(states));
  graph().clear_ops();
}

Value EncoderBuilder::merged(int tap) {
  const int width = recipe.pools ? width_ : width_ * recipe.merge * recipe.merge;
  return graph().add(op::Injected{tap * width, width});
}

Value EncoderBuilder::two_layers(std::string_view first, std::string_view second, Value x) {
  return linear(second, activate(Activation::kGeluErf, linear(first, x, kAnySize)), kAnySize);
}

void EncoderBuilder::end_projector(std::span<const Value> parts) {
  for (const Value part : parts) {
    if (part.width() != parts[0].width())
      throw FormatError("the projector gives rows of both {} and {} values", parts[0].width(), part.width());
  }
  graph().add_pass(PassId::kProject, join_all(parts));
}

}  // namespace suri
