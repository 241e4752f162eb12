#include "models/import/mixers.h"

#include <cmath>
#include <limits>

#include "formats/tensor_views.h"
#include "models/import/decoder.h"

namespace suri {
namespace {

void import_shared_mixer_parts(Importer& hf, const std::string& module) {
  hf.rename(module + ".conv1d", "blk.#.ssm_conv1d");
  hf.rename(module + ".dt_bias", "blk.#.ssm_dt.bias");
  hf.rename(module + ".A_log", "blk.#.ssm_a");
  hf.rename(module + ".norm", "blk.#.ssm_norm");
  hf.rename(module + ".out_proj", "blk.#.ssm_out");
  hf.change("blk.#.ssm_conv1d.weight", [](const Tensor& taps) {
    return reshape(taps, {taps.columns(), taps.rows()});
  });
  hf.change("blk.#.ssm_a",
            [](const Tensor& logs) { return map_values(logs, [](float log) { return -std::exp(log); }); });
}

void import_time_step_limit(Importer& hf) {
  constexpr std::string_view kKey = "time_step_limit";
  const MetaValue* value = hf.config().find_value(kKey);
  if (value == nullptr) return;
  std::vector<double> limits;
  if (const auto* whole = std::get_if<std::vector<int64_t>>(value))
    limits.assign(whole->begin(), whole->end());
  if (const auto* reals = std::get_if<std::vector<double>>(value)) limits = *reals;
  if (limits.size() != 2 || !(limits[0] <= limits[1] && limits[1] > 0)) hf.refuse(kKey);
  hf.set("ssm.time_step_min", std::max(limits[0], 0.0));
  if (limits[1] <= std::numeric_limits<float>::max()) hf.set("ssm.time_step_max", limits[1]);
}

}  // namespace

void import_backbone(Importer& hf, bool tied_by_default) {
  hf.strip_prefix("backbone.");
  hf.set("context_length", hf.config().get<int64_t>("max_position_embeddings", 1 << 20));
  hf.set("embedding_length", hf.count("hidden_size"));
  hf.copy("attention.layer_norm_rms_epsilon", "layer_norm_epsilon", 1e-5);
  hf.set("ssm.conv_kernel", hf.count("conv_kernel", 4));
  for (const char* name : {"embeddings", "embedding"}) hf.rename(name, "token_embd");
  hf.rename("norm_f", "output_norm");
  hf.rename("layers.#.norm", "blk.#.attn_norm");
  import_output(hf, tied_by_default);
}

void import_mamba(Importer& hf, const std::string& module) {
  import_shared_mixer_parts(hf, module);
  hf.rename(module + ".in_proj", "blk.#.ssm_in");
  hf.rename(module + ".x_proj", "blk.#.ssm_x");
  hf.rename(module + ".dt_proj", "blk.#.ssm_dt");
  hf.rename(module + ".D", "blk.#.ssm_d");
}

void import_mamba2(Importer& hf, const std::string& module, int64_t groups) {
  import_shared_mixer_parts(hf, module);
  import_time_step_limit(hf);
  hf.rename(module + ".in_proj", "blk.#.ssm_in");
  hf.rename(module + ".D", "blk.#.ssm_d");
  for (const char* name : {"blk.#.ssm_a", "blk.#.ssm_d"}) {
    hf.change(name, [](const Tensor& values) { return reshape(values, {1, values.elements()}); });
  }
  hf.change("blk.#.ssm_norm.weight", [groups](const Tensor& gains) {
    return reshape(gains, {gains.elements() / groups, groups});
  });
}

void import_delta_net(Importer& hf, const std::string& module) {
  import_shared_mixer_parts(hf, module);
  hf.set("ssm.consecutive_heads", true);
  hf.rename(module + ".in_proj_qkv", "blk.#.attn_qkv");
  hf.rename(module + ".in_proj_qkvz", "blk.#.ssm_in");
  hf.rename(module + ".in_proj_ba", "blk.#.ssm_ba");
  hf.rename(module + ".in_proj_z", "blk.#.attn_gate");
  hf.rename(module + ".in_proj_a", "blk.#.ssm_alpha");
  hf.rename(module + ".in_proj_b", "blk.#.ssm_beta");
}

}  // namespace suri
