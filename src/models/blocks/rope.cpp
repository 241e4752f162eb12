#include "models/blocks/rope.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/error.h"

namespace suri {
namespace {

struct RopeScaling {
  double base = 0;
  double factor = 1;
  double original_context = 0;
  double extrapolation = 0;
  double beta_fast = 0;
  double beta_slow = 0;
  bool whole_ramp_ends = true;
  double magnitude = 1;
};

// The caller's value if there is one, else the model's. Files write 0 for a key that is not set.
double positive_setting(std::optional<float> given, std::string_view what, double from_model,
                        double fallback) {
  if (given && !(*given > 0 && std::isfinite(*given)))
    throw ArgumentError("{} must be above 0, not {}", what, *given);
  return given ? *given : from_model > 0 ? from_model : fallback;
}

RopeScaling read_rope_scaling(const ModelBuilder& model, const YarnDefaults& yarn) {
  const Settings& settings = model.settings();
  const RopeOverrides& given = model.options().rope;
  const auto own = [&](std::string_view key) { return settings.number(key, 0); };
  const std::string own_type = settings.find<std::string>("rope.scaling.type").value_or("linear");
  // A factor that the caller gives is meant to count, even if the model has no scaling of its own.
  const std::string type = given.scaling.value_or(own_type == "none" && given.factor ? "linear" : own_type);
  if (type != "none" && type != "linear" && type != "yarn" && (type != "longrope" || given.scaling)) {
    throw UnsupportedError("rope scaling {} is not supported; use none, linear or yarn", quote(type));
  }

  if (type == "longrope" && !model.has("rope_factors_long"))
    throw FormatError("rope scaling 'longrope' needs the tensor rope_factors_long.weight, which is missing");

  RopeScaling scaling;
  scaling.base = positive_setting(given.base, "the rope base", own("rope.freq_base"), 10000);
  const float own_factor = settings.number("rope.scaling.factor", own("rope.scale_linear"));
  if (type != "none" && type != "longrope")
    scaling.factor = positive_setting(given.factor, "the rope scale", own_factor, 1);
  const int own_context = settings.count_or_zero("rope.scaling.original_context_length");
  scaling.original_context = positive_setting(given.original_context, "YaRN's original context", own_context,
                                              settings.find<double>("context_length").value_or(1));
  scaling.extrapolation = given.yarn_extrapolation.value_or(
      type == "yarn" ? settings.number("rope.scaling.yarn_ext_factor", 1) : 0);
  scaling.beta_fast =
      positive_setting(given.yarn_beta_fast, "YaRN's fast beta", own("rope.scaling.yarn_beta_fast"), 32);
  scaling.beta_slow =
      positive_setting(given.yarn_beta_slow, "YaRN's slow beta", own("rope.scaling.yarn_beta_slow"), 1);
  if (type == "none" && given.factor.value_or(1) != 1)
    throw ArgumentError("a rope scale needs linear or yarn scaling, not none");
  if (scaling.extrapolation < 0)
    throw ArgumentError("YaRN's extrapolation must be 0 or more, not {}", scaling.extrapolation);
  if (scaling.extrapolation == 0 &&
      (given.yarn_beta_fast || given.yarn_beta_slow || (given.original_context && !given.factor))) {
    throw ArgumentError("YaRN's settings were given, but YaRN is not in use; set the rope scaling to yarn");
  }
  scaling.whole_ramp_ends = settings.flag("rope.scaling.yarn_truncate", yarn.whole_ramp_ends);
  if (scaling.extrapolation != 0) {
    const double usual = yarn.magnitude.value_or(1 + 0.1 * std::log(std::max(scaling.factor, 1.0)));
    scaling.magnitude = positive_setting({}, "", own("rope.scaling.yarn_attn_factor"), usual);
  }
  scaling.magnitude *= positive_setting(given.yarn_attention, "YaRN's attention factor", 0, 1) *
                       settings.number("rope.scaling.attn_factor", 1);
  return scaling;
}

// YaRN leaves alone the pairs that turn more than beta_fast times over the original context, slows those that
// turn fewer than beta_slow times, and blends between. Returns the share of a pair that is left alone.
double unscaled_share(const RopeScaling& scaling, int pair, int pairs) {
  if (scaling.extrapolation == 0) return 0;
  const auto pair_that_turns = [&](double turns) {
    return pairs * std::log(scaling.original_context / (2 * std::numbers::pi * turns)) /
           std::log(scaling.base);
  };
  double low = pair_that_turns(scaling.beta_fast);
  double high = pair_that_turns(scaling.beta_slow);
  low = std::max(scaling.whole_ramp_ends ? std::floor(low) : low, 0.0);
  high = std::min(scaling.whole_ramp_ends ? std::ceil(high) : high, 2.0 * pairs - 1);
  return scaling.extrapolation * (1 - std::clamp((pair - low) / std::max(high - low, 0.001), 0.0, 1.0));
}

int rotated_pairs(const Layer& layer, std::string_view key, int fallback, int head_size) {
  const int rotated = layer.count(key, fallback);
  if (rotated % 2 != 0 || rotated > head_size) {
    throw FormatError("{} is {}, but must be even and at most the head size, {}",
                      layer.settings().full_key(key), rotated, head_size);
  }
  return rotated / 2;
}

// Llama 3 brings its scaling as a divisor for each pair. LongRoPE has one set for short texts, and one for
// all others.
std::vector<float> pair_divisors(ModelBuilder& model, const RopeScaling& scaling, int pairs) {
  if (model.has("rope_freqs")) return model.floats("rope_freqs.weight", pairs);
  if (!model.has("rope_factors_long")) return std::vector<float>(pairs, 1);
  model.skip("rope_factors_");
  const int asked = model.options().context;
  if ((asked > 0 ? asked : model.trained_context()) > scaling.original_context)
    return model.floats("rope_factors_long.weight", pairs);
  model.limit_context(static_cast<int>(std::min<double>(scaling.original_context, kMaxContext)));
  return model.floats("rope_factors_short.weight", pairs);
}

const std::vector<int64_t>& rope_sections(const Layer& layer) {
  constexpr std::string_view kSections = "rope.dimension_sections";
  const std::vector<int64_t>* sections = layer.settings().integers(kSections);
  if (sections == nullptr || sections->size() < 3) {
    throw FormatError("{} must list the pairs of three axes", layer.settings().full_key(kSections));
  }
  return *sections;
}

}  // namespace

double yarn_log_factor(const Layer& layer) {
  const RopeScaling scaling = read_rope_scaling(layer.model(), {});
  return scaling.extrapolation == 0 ? 0 : std::log(std::max(scaling.factor, 1.0));
}

op::RopeAngles rope_angles(const Layer& layer, int head_size, const YarnDefaults& yarn) {
  ModelBuilder& model = layer.model();
  const int pairs = rotated_pairs(layer, "rope.dimension_count", head_size, head_size);
  const RopeScaling scaling = read_rope_scaling(model, yarn);
  const std::vector<float> divisors = pair_divisors(model, scaling, pairs);
  const auto turning =
      static_cast<int>(std::min(layer.settings().number("rope.turning_share", 1), 1.0F) * pairs);

  op::RopeAngles angles{.magnitude = static_cast<float>(scaling.magnitude)};
  for (int pair = 0; pair < pairs; ++pair) {
    const double frequency = std::pow(scaling.base, -static_cast<double>(pair) / pairs) / divisors[pair];
    const double share = unscaled_share(scaling, pair, pairs);
    angles.frequencies.push_back(
        pair >= turning ? 0 : static_cast<float>(frequency * (share + (1 - share) / scaling.factor)));
  }
  model.note_rope(model.options().rope.factor ? scaling.original_context * scaling.factor : 0);
  return angles;
}

op::RopeAngles window_rope_angles(const Layer& layer, int head_size) {
  const int usual = std::min(layer.count("rope.dimension_count", head_size), head_size);
  const int pairs = rotated_pairs(layer, "rope.dimension_count_swa", usual, head_size);
  const double base = positive_setting({}, "", layer.settings().number("rope.freq_base_swa", 0), 10000);
  op::RopeAngles angles;
  for (int pair = 0; pair < pairs; ++pair) {
    angles.frequencies.push_back(static_cast<float>(std::pow(base, -static_cast<double>(pair) / pairs)));
  }
  return angles;
}

std::vector<uint8_t> interleaved_axes(const Layer& layer, size_t pairs) {
  const std::vector<int64_t>& sections = rope_sections(layer);
  std::vector<uint8_t> axes(pairs);
  for (int64_t pair = 0; pair < std::ssize(axes); ++pair) {
    if (pair / 3 < sections[pair % 3]) axes[pair] = static_cast<uint8_t>(pair % 3);
  }
  return axes;
}

std::vector<uint8_t> sectioned_axes(const Layer& layer, size_t pairs) {
  std::vector<uint8_t> axes;
  for (uint8_t axis = 0; axis < 3; ++axis)
    axes.insert(axes.end(), std::clamp<int64_t>(rope_sections(layer)[axis], 0, pairs), axis);
  axes.resize(pairs);
  return axes;
}

}  // namespace suri
