#include "models/quant_mix.h"

#include <algorithm>
#include <charconv>

#include "base/ascii.h"
#include "base/error.h"

namespace suri {
namespace {

enum class When {
  kAlways,
  kFewValues,
  kFirstTwo,  // of the layers
  kFirstFour,
  kFirstSixteenth,
  kFirstEighth,
  kFirstEighthBlind,  // only without importance
  kBlind,
  kEndsAndThirds,  // the first and the last eighth, and every third layer between
  kMiddle,         // all but those ends
};

// Of those for a role, the last one that applies counts.
struct MixRule {
  MatrixRole role;
  TensorType type;
  When when = When::kAlways;
};

}  // namespace

struct QuantMix::Recipe {
  std::string_view name;
  int file_type;
  TensorType main;
  TensorType output;
  std::vector<MixRule> rules;
};

namespace {

// The customary mixes, so that a name means about the same size whatever program made the file.
std::span<const QuantMix::Recipe> mix_recipes() {
  using enum TensorType;
  using enum MatrixRole;
  using enum When;
  const auto lowest = [](TensorType wider, TensorType attention_output) {
    return std::vector<MixRule>{{kEmbedding, wider},
                                {kValue, wider},
                                {kValue, kQ4_K, kFewValues},
                                {kContracting, wider, kFirstEighth},
                                {kAttentionOutput, attention_output}};
  };
  const auto alternating =
      std::vector<MixRule>{{kValue, kQ6_K, kEndsAndThirds}, {kContracting, kQ6_K, kEndsAndThirds}};
  const auto nonlinear =
      std::vector<MixRule>{{kValue, kQ5_K, kFewValues}, {kContracting, kQ5_K, kFirstEighthBlind}};
  // clang-format off
  static const QuantMix::Recipe recipes[] = {
      {"Q1_0", 40, kQ1_0, kQ6_K},
      {"IQ1_S", 24, kIQ1_S, kQ5_K, lowest(kQ2_K, kIQ2_XXS)},
      {"IQ1_M", 31, kIQ1_M, kQ5_K, lowest(kQ2_K, kIQ2_XXS)},
      {"TQ1_0", 36, kTQ1_0, kQ6_K, {{kEmbedding, kQ4_K}}},
      {"TQ2_0", 37, kTQ2_0, kQ6_K, {{kEmbedding, kQ4_K}}},
      {"IQ2_XXS", 19, kIQ2_XXS, kQ5_K, lowest(kQ2_K, kIQ2_XXS)},
      {"IQ2_XS", 20, kIQ2_XS, kQ5_K, lowest(kQ2_K, kIQ2_XS)},
      {"IQ2_S", 28, kIQ2_XS, kQ5_K, lowest(kIQ3_S, kIQ3_S)},
      {"IQ2_M", 29, kIQ2_S, kQ5_K, lowest(kIQ3_S, kIQ3_S)},
      {"Q2_K_S", 21, kQ2_K, kQ6_K, {{kValue, kQ4_K, kFewValues}, {kContracting, kQ4_K, kFirstEighth}}},
      {"Q2_K", 10, kQ2_K, kQ6_K, {{kValue, kQ3_K}, {kValue, kQ4_K, kFewValues}, {kContracting, kQ3_K},
                                  {kAttentionOutput, kQ3_K}}},
      {"IQ3_XXS", 23, kIQ3_XXS, kQ5_K, {{kEmbedding, kIQ3_S}, {kQueryOrKey, kIQ2_S}, {kValue, kIQ3_S, kBlind},
                                        {kValue, kQ4_K, kFewValues}, {kAttentionOutput, kIQ3_S},
                                        {kContracting, kQ3_K, kBlind},
                                        {kContracting, kQ4_K, kFirstEighthBlind}}},
      {"IQ3_XS", 22, kIQ3_S, kQ6_K, {{kQueryOrKey, kIQ3_XXS}, {kValue, kQ4_K, kFewValues},
                                     {kExpanding, kIQ3_XXS, kMiddle}}},
      {"IQ3_S", 26, kIQ3_S, kQ6_K, {{kValue, kQ4_K, kFewValues}}},
      {"IQ3_M", 27, kIQ3_S, kQ6_K, {{kValue, kQ4_K}, {kAttentionOutput, kQ4_K},
                                    {kContracting, kQ4_K, kFirstEighth}}},
      {"Q3_K_S", 11, kQ3_K, kQ6_K},
      {"Q3_K_M", 12, kQ3_K, kQ6_K, {{kValue, kQ4_K}, {kValue, kQ5_K, kFirstTwo}, {kAttentionOutput, kQ4_K},
                                    {kContracting, kQ4_K}, {kContracting, kQ5_K, kFirstSixteenth}}},
      {"Q3_K_L", 13, kQ3_K, kQ6_K, {{kValue, kQ5_K}, {kAttentionOutput, kQ5_K}, {kContracting, kQ5_K}}},
      {"IQ4_XS", 30, kIQ4_XS, kQ6_K, nonlinear},
      {"MXFP4", 38, kMXFP4, kQ8_0},
      {"MXFP4_MOE", 38, kMXFP4, kQ8_0},
      {"IQ4_NL", 25, kIQ4_NL, kQ6_K, nonlinear},
      {"Q4_0", 2, kQ4_0, kQ6_K},
      {"Q4_1", 3, kQ4_1, kQ6_K},
      {"Q4_K_S", 14, kQ4_K, kQ6_K, {{kValue, kQ5_K, kFirstFour}, {kContracting, kQ5_K, kFirstEighth}}},
      {"Q4_K_M", 15, kQ4_K, kQ6_K, alternating},
      {"Q4_K_L", 15, kQ4_K, kQ8_0, {alternating[0], alternating[1], {kEmbedding, kQ8_0}}},
      {"Q5_0", 8, kQ5_0, kQ6_K},
      {"Q5_1", 9, kQ5_1, kQ6_K},
      {"Q5_K_S", 16, kQ5_K, kQ6_K},
      {"Q5_K_M", 17, kQ5_K, kQ6_K, alternating},
      {"Q5_K_L", 17, kQ5_K, kQ8_0, {alternating[0], alternating[1], {kEmbedding, kQ8_0}}},
      {"Q6_K", 18, kQ6_K, kQ6_K},
      {"Q6_K_L", 18, kQ6_K, kQ8_0, {{kEmbedding, kQ8_0}}},
      {"Q8_0", 7, kQ8_0, kQ8_0},
      {"F16", 1, kF16, kF16},
      {"BF16", 32, kBF16, kBF16},
      {"F32", 0, kF32, kF32},
  };
  // clang-format on
  return recipes;
}

const QuantMix::Recipe& find_recipe(std::string_view given) {
  std::string name = to_upper(given);
  if (name == "38") name = "MXFP4_MOE";
  for (const std::string& wanted : {name, name + "_M"}) {
    for (const QuantMix::Recipe& recipe : mix_recipes()) {
      if (recipe.name == wanted && (wanted == name || name.ends_with("_K"))) return recipe;
      if (std::to_string(recipe.file_type) == wanted) return recipe;
    }
  }
  throw ArgumentError("{} is not a quantization; these are: {}", quote(given), QuantMix::names());
}

bool has_any_part(std::string_view name, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return name.find(part) != name.npos; });
}

double bits_of(TensorType type) { return 8.0 * type_info(type).block_bytes / type_info(type).block_size; }

// Beside Mixtral's eight large experts, attention costs almost nothing.
TensorType beside_large_experts(const Tensor& tensor, TensorType main, TensorType type) {
  using enum TensorType;
  TensorType least = type;
  if (has_any_part(tensor.name, {".attn_k.", ".attn_v."})) least = bits_of(main) < 2.6 ? kQ4_K : kQ8_0;
  if (has_any_part(tensor.name, {".attn_output."}) && type_info(main).block_size == 256) least = kQ5_K;
  return bits_of(least) > bits_of(type) ? least : type;
}

int layer_of(std::string_view name) {
  int layer = 0;
  if (const size_t at = name.find("blk."); at != name.npos)
    std::from_chars(name.data() + at + 4, name.data() + name.size(), layer);
  return layer;
}

}  // namespace

QuantMix::QuantMix(std::string_view name, std::span<const Tensor> tensors, bool has_importance, bool pure)
    : recipe_(&find_recipe(name)), has_importance_(has_importance), pure_(pure) {
  is_tied_ = std::ranges::find(tensors, "output.weight", &Tensor::name) == tensors.end();
  int64_t values = 0;
  int64_t attended = 0;
  for (const Tensor& tensor : tensors) {
    if (!is_quantizable(tensor)) continue;
    places_[role_of(tensor)][layer_of(tensor.name)];
    if (tensor.name.ends_with(".attn_v.weight")) values = tensor.rows();
    if (tensor.name.ends_with(".attn_output.weight")) attended = tensor.columns();
    if (has_any_part(tensor.name, {"_exps."})) experts_ = tensor.shape.back();
  }
  values_are_few_ = experts_ >= 4 || (values > 0 && attended >= 4 * values);
  for (auto& [role, layers] : places_) {
    for (int next = 0; auto& [layer, place] : layers) place = next++;
  }
}

std::string QuantMix::names() {
  std::string list;
  for (const Recipe& recipe : mix_recipes())
    list += fmt::format("{}{}", list.empty() ? "" : ", ", recipe.name);
  return list;
}

std::string_view QuantMix::name() const { return recipe_->name; }
int QuantMix::file_type() const { return recipe_->file_type; }
TensorType QuantMix::main_type() const { return recipe_->main; }

bool QuantMix::is_quantizable(const Tensor& tensor) {
  return tensor.name.ends_with(".weight") && tensor.rows() > 1 && tensor.columns() > 1 &&
         !tensor.name.starts_with("cls.") &&
         !has_any_part(
             tensor.name,
             {"_norm", "_gate_inp", "position_embd", "token_types", "attn_rel_b", "conv1d", ".conv.", "altup",
              "laurel", "per_layer_model_proj", "time_mix_first", "time_mix_lerp", "time_mix_decay",
              "time_mix_w", "time_mix_a", "time_mix_v1", "time_mix_v2", "time_mix_g1", "time_mix_g2"});
}

MatrixRole QuantMix::role_of(const Tensor& tensor) const {
  const std::string& name = tensor.name;
  if (name == "output.weight" || (name == "token_embd.weight" && is_tied_)) return MatrixRole::kOutput;
  if (name.ends_with("token_embd.weight")) return MatrixRole::kEmbedding;
  if (has_any_part(name, {".attn_q.", ".attn_k."})) return MatrixRole::kQueryOrKey;
  if (has_any_part(name, {".attn_v.", ".attn_qkv.", ".attn_kv_b."})) return MatrixRole::kValue;
  if (has_any_part(name, {".attn_output."})) return MatrixRole::kAttentionOutput;
  if (has_any_part(name, {".ffn_gate", ".ffn_up"})) return MatrixRole::kExpanding;
  return has_any_part(name, {".ffn_down"}) ? MatrixRole::kContracting : MatrixRole::kOther;
}

TensorType QuantMix::wanted_type(const Tensor& tensor) const {
  const MatrixRole role = role_of(tensor);
  if (pure_) return recipe_->main;
  if (role == MatrixRole::kOutput) return recipe_->output;
  if (recipe_->name == "MXFP4_MOE") return tensor.rows() > tensor.shape[1] ? recipe_->main : recipe_->output;
  const auto count = static_cast<int>(places_.at(role).size());
  const int place = places_.at(role).at(layer_of(tensor.name));
  const bool is_first = place < count / 8;
  const bool is_middle = !is_first && place < 7 * count / 8;
  const bool applies[] = {true,
                          values_are_few_,
                          place < 2,
                          place < 4,
                          place < count / 16,
                          is_first,
                          is_first && !has_importance_,
                          !has_importance_,
                          !is_middle || (place - count / 8) % 3 == 2,
                          is_middle};  // in the order of When
  TensorType type = recipe_->main;
  for (const MixRule& rule : recipe_->rules) {
    if (rule.role == role && applies[static_cast<int>(rule.when)]) type = rule.type;
  }
  return experts_ == 8 ? beside_large_experts(tensor, recipe_->main, type) : type;
}

TensorType fitting_type(TensorType type, int64_t columns) {
  using enum TensorType;
  if (columns % type_info(type).block_size == 0) return type;
  if (columns % 32 != 0) return kF16;
  return type == kQ6_K ? kQ8_0 : type == kQ5_K ? kQ5_1 : type == kQ4_K ? kQ5_0 : kIQ4_NL;
}

}  // namespace suri
