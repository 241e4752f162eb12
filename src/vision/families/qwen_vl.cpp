// Qwen2-VL, Qwen3-VL and Qwen3.5: a picture keeps its shape, patches are rotated by their row and column, and
// two layers make a token of a square of them. Qwen3-VL does the same with the states after some earlier
// layers, for the first layers of the language model ("deepstack").
#include <cmath>

#include "vision/family.h"

namespace suri {
namespace {

// The models allow 16,384, for which a CPU would need many minutes. This is transformers' own default.
constexpr int64_t kUsualMostQwenTokens = 1280;
constexpr double kPatchRopeBase = 10000;

struct TokenGrid {
  int side = 0;  // of a token, in pixels
  double least_pixels = 0;
  double most_pixels = 0;
  Resampling how = Resampling::kBicubic;

  int most_tokens() const { return std::max(static_cast<int>(most_pixels / side / side), 1); }

  // The nearest whole tokens, or else the same shape scaled to just within the limits.
  std::vector<Cut> operator()(const Image& image) const {
    const double width = image.width;
    const double height = image.height;
    double columns = std::nearbyint(width / side);
    double rows = std::nearbyint(height / side);
    if (columns * rows * side * side > most_pixels) {
      const double shrinking = std::sqrt(height * width / most_pixels);
      columns = std::max(std::floor(width / shrinking / side), 1.0);
      rows = std::max(std::floor(height / shrinking / side), 1.0);
    } else if (columns * rows * side * side < least_pixels) {
      const double growth = std::sqrt(least_pixels / (height * width));
      columns = std::ceil(width * growth / side);
      rows = std::ceil(height * growth / side);
    }
    // A sliver, or rounding up, may still pass the limit, for which the encoder has no room.
    const auto [shorter, longer] = columns < rows ? std::tie(columns, rows) : std::tie(rows, columns);
    shorter = std::min(shorter, std::floor(std::sqrt(most_tokens())));
    longer = std::min({longer, std::floor(most_tokens() / shorter), std::floor(1.0 * kMaxImageSide / side)});
    return {{"<|vision_start|>",
             resize(image, static_cast<int>(columns) * side, static_cast<int>(rows) * side, how)},
            {"<|vision_end|>"}};
  }
};

TokenGrid read_token_grid(EncoderBuilder& encoder, int usual_least_tokens) {
  const VisionOptions& wanted = encoder.wanted();
  const int side = encoder.recipe.token_side();
  const double area = static_cast<double>(side) * side;
  const auto own = [&](std::string_view key, double usual_tokens) {
    const auto pixels = encoder.settings().find<int64_t>(key);
    if (pixels && *pixels < 1) throw FormatError("{} must be 1 or more", encoder.settings().full_key(key));
    return pixels ? static_cast<double>(*pixels) : usual_tokens * area;
  };
  double most = std::min(own("image_max_pixels", kUsualMostQwenTokens), kUsualMostQwenTokens * area);
  double least = own("image_min_pixels", usual_least_tokens);
  if (wanted.least_tokens > 0) {
    least = wanted.least_tokens * area;
    most = std::max(most, 1.25 * least);  // room for rounding both sides up
  }
  if (wanted.most_tokens > 0) most = wanted.most_tokens * area;
  most = std::clamp(most, area, INT32_MAX * area);
  const TokenGrid grid{side, std::min(least, most), most, encoder.resampling(Resampling::kBicubic)};
  encoder.limit_tiles(grid.most_tokens());
  return grid;
}

// Half of the pairs follow the row, and half the column.
op::RopeAngles patch_angles(const Settings& settings) {
  const int size = settings.count("embedding_length") / settings.count("attention.head_count");
  if (size == 0 || size % 4 != 0)
    throw FormatError("the encoder's heads have {} values, which is no multiple of 4", size);
  op::RopeAngles turns;
  for (const uint8_t axis : {1, 2}) {
    for (int pair = 0; pair < size / 4; ++pair) {
      turns.frequencies.push_back(static_cast<float>(std::pow(kPatchRopeBase, -4.0 * pair / size)));
      turns.axes.push_back(axis);
    }
  }
  return turns;
}

void qwen_vision(EncoderBuilder& encoder, int usual_least_tokens, bool learns_places) {
  encoder.merge_patches(encoder.settings().count("spatial_merge_size", 2));
  encoder.recipe.cut = read_token_grid(encoder, usual_least_tokens);
  encoder.recipe.has_axes = true;
  encoder.recipe.placeholder = "<|vision_start|><|image_pad|><|vision_end|>";

  Value x = encoder.embed_patches(learns_places);
  const op::RopeAngles turns = patch_angles(encoder.settings());
  std::vector<Value> states(1);
  std::vector<std::string> mergers(1);
  for (const Layer& layer : encoder.layers("v.blk")) {
    x = encoder.transform(layer, x, &turns);
    if (const std::string name = fmt::format("v.deepstack.{}.", layer.index()); encoder.has(name + "fc1")) {
      states.push_back(x);
      mergers.push_back(name);
    }
  }
  states[0] = encoder.layer_norm("v.post_ln", x);
  encoder.end_encoder(states);

  std::vector<Value> parts = {encoder.two_layers("mm.0", "mm.2", encoder.merged())};
  for (int tap = 1; tap < std::ssize(mergers); ++tap) {
    const std::string& name = mergers[tap];
    const Value normed = encoder.layer_norm(name + "norm", encoder.merged(tap));
    parts.push_back(encoder.two_layers(name + "fc1", name + "fc2", normed));
  }
  encoder.end_projector(parts);
}

void qwen2_vision(EncoderBuilder& encoder) {
  encoder.skip("v.position_embd.");  // the first converter wrote a dummy
  qwen_vision(encoder, 4, false);
}

void qwen3_vision(EncoderBuilder& encoder) { qwen_vision(encoder, 64, true); }

// The convolution, [size, size, frames, colours, width], is kept as one for each frame.
void import_frame_kernels(TowerImporter& hf, int64_t size, int64_t width) {
  const auto frame = [=](const Tensor& both, int64_t index) {
    const Tensor planes = reshape(both, {size * size, 6 * width});
    return reshape(select_rows(planes, 3 * width, [index](int64_t plane) { return 2 * plane + index; }),
                   {size, size, 3, width});
  };
  hf.rename("patch_embed.proj", "v.patch_embd");
  hf.change("v.patch_embd.weight", [&](const Tensor& both) {
    Tensor second = frame(both, 1);
    second.name = "v.patch_embd.weight.1";
    hf.add(std::move(second));
    return frame(both, 0);
  });
}

void import_qwen_tower(TowerImporter& hf, const TowerDefaults& usual, std::string_view width_key) {
  hf.require("vision_config.in_channels", int64_t{3});
  hf.require("vision_config.temporal_patch_size", int64_t{2});
  hf.require("vision_config.rope_parameters.rope_type", "axial");
  constexpr std::string_view kBase = "vision_config.rope_parameters.rope_theta";
  if (hf.config().get(kBase, kPatchRopeBase) != kPatchRopeBase) hf.refuse(kBase);
  const int64_t width = hf.count(width_key, usual.width);
  const int64_t size = hf.count("vision_config.patch_size", usual.patch_size);
  const int64_t merge = hf.count("vision_config.spatial_merge_size", 2);
  hf.set("embedding_length", width);
  hf.set("block_count", hf.count("vision_config.depth", usual.layers));
  hf.set("attention.head_count", hf.count("vision_config.num_heads", usual.heads));
  hf.set("attention.layer_norm_epsilon", usual.epsilon);
  hf.set("image_size", usual.image_size);  // means nothing here, but llama.cpp wants it
  hf.set("patch_size", size);
  hf.set("spatial_merge_size", merge);
  hf.import_tower_activation(usual.activation);
  import_frame_kernels(hf, size, width);
  hf.rename("blocks.#.norm1", "v.blk.#.ln1");
  hf.rename("blocks.#.norm2", "v.blk.#.ln2");
  hf.rename("blocks.#.attn.proj", "v.blk.#.attn_out");

  hf.require_of_processor("patch_size", size);
  hf.require_of_processor("merge_size", merge);
  hf.require_of_processor("temporal_patch_size", 2);
  for (const auto& [end, edge] : {std::pair("min", "shortest"), std::pair("max", "longest")}) {
    const std::string pixels = fmt::format("{}_pixels", end);
    for (const std::string& key : {"size." + pixels, fmt::format("size.{}_edge", edge), pixels}) {
      if (const auto limit = hf.processor().config().find<int64_t>(key)) hf.set("image_" + pixels, *limit);
    }
  }
}

// llama.cpp's Qwen2-VL needs the queries, keys and values apart.
void import_separate_heads(TowerImporter& hf, int64_t layers) {
  for (int64_t layer = 0; layer < std::min<int64_t>(layers, kMaxLayers); ++layer) {
    const std::string start = fmt::format("v.blk.{}.attn_", layer);
    hf.rename(fmt::format("blocks.{}.attn.qkv", layer), start + "q");
    for (const std::string_view kind : {"weight", "bias"}) {
      hf.change(fmt::format("{}q.{}", start, kind), [&](const Tensor& all) {
        const Tensor rows = kind == "bias" ? reshape(all, {1, all.elements()}) : all;
        if (rows.rows() % 3 != 0) return all;  // refused later, by its shape
        const auto third = [&](int index) {
          Tensor part = slice_rows(rows, index * (rows.rows() / 3), rows.rows() / 3);
          part.name = fmt::format("{}{}.{}", start, "qkv"[index], kind);
          return kind == "bias" ? reshape(part, {part.rows()}) : part;
        };
        hf.add(third(1));
        hf.add(third(2));
        return third(0);
      });
    }
  }
}

void import_qwen2_vision(TowerImporter& hf) {
  constexpr TowerDefaults kTower{1280, 32, 16, 560, 14, 1e-6, "quick_gelu"};
  import_qwen_tower(hf, kTower, "vision_config.embed_dim");
  hf.import_pixel_steps(Normalisation::kClip);
  import_separate_heads(hf, hf.count("vision_config.depth", kTower.layers));
  hf.rename("blocks.#.mlp.fc1", "v.blk.#.ffn_up");
  hf.rename("blocks.#.mlp.fc2", "v.blk.#.ffn_down");
  hf.rename("merger.ln_q", "v.post_ln");
  hf.rename("merger.mlp.0", "mm.0");
  hf.rename("merger.mlp.2", "mm.2");
}

void import_deepstack(TowerImporter& hf, int64_t layers) {
  constexpr std::string_view kKey = "vision_config.deepstack_visual_indexes";
  const auto* listed = hf.config().find_array<int64_t>(kKey);
  std::vector<int64_t> taps = listed != nullptr ? *listed : std::vector<int64_t>{8, 16, 24};
  if (!hf.has_any("deepstack_merger_list.#.norm.weight")) taps.clear();  // Qwen3.5 has none
  std::vector<int64_t> is_tapped(std::min<int64_t>(layers, kMaxLayers));
  for (size_t i = 0; i < taps.size(); ++i) {
    if (taps[i] < (i == 0 ? 0 : taps[i - 1] + 1) || taps[i] >= std::ssize(is_tapped)) hf.refuse(kKey);
    is_tapped[taps[i]] = 1;
    for (const auto& [from, to] : {std::pair("norm", "norm"), {"linear_fc1", "fc1"}, {"linear_fc2", "fc2"}})
      hf.rename(fmt::format("deepstack_merger_list.{}.{}", i, from),
                fmt::format("v.deepstack.{}.{}", taps[i], to));
  }
  hf.set("is_deepstack_layers", std::move(is_tapped));
}

void import_qwen3_vision(TowerImporter& hf) {
  constexpr TowerDefaults kTower{1152, 27, 16, 768, 16};
  import_qwen_tower(hf, kTower, "vision_config.hidden_size");
  hf.import_pixel_steps(Normalisation::kHalves);
  hf.rename("pos_embed", "v.position_embd");
  hf.rename("blocks.#.attn.qkv", "v.blk.#.attn_qkv");
  hf.rename("blocks.#.mlp.linear_fc1", "v.blk.#.ffn_up");
  hf.rename("blocks.#.mlp.linear_fc2", "v.blk.#.ffn_down");
  hf.rename("merger.norm", "v.post_ln");
  hf.rename("merger.linear_fc1", "mm.0");
  hf.rename("merger.linear_fc2", "mm.2");
  import_deepstack(hf, hf.count("vision_config.depth", kTower.layers));
}

}  // namespace

extern const VisionFamily kQwen2Vision = {"qwen2vl_merger", qwen2_vision, {"qwen2_vl"}, import_qwen2_vision};
extern const VisionFamily kQwen3Vision = {"qwen3vl_merger",
                                          qwen3_vision,
                                          {"qwen3_vl", "qwen3_vl_moe", "qwen3_5", "qwen3_5_moe"},
                                          import_qwen3_vision};

}  // namespace suri
