#pragma once

#include <array>
#include <optional>

#include "models/import/importer.h"

// The keys and names that most decoders in transformers share with Llama.
namespace suri {

// What transformers assumes for a key that a config leaves out.
struct DecoderDefaults {
  double epsilon = 1e-6;
  double rope_base = 10000;
  double rotary_share = 1;
  std::optional<int64_t> head_size;
  bool tied = false;
  std::string_view activation = "silu";
  bool may_rotate_part = false;  // it reads partial_rotary_factor, though that is 1 by default
};

void import_decoder(Importer& hf, const DecoderDefaults& defaults = {});

int64_t imported_head_size(const Importer& hf, const DecoderDefaults& defaults = {});

// lm_head, and a classifier. As in transformers, a stored lm_head counts even if the config calls it tied.
void import_output(Importer& hf, bool tied_by_default);

// Which layers have a window, from layer_types. False if the config lacks that.
bool import_sliding_layers(Importer& hf);

// Qwen's keys: use_sliding_window, with layer_types or max_window_layers. With 0, the latter is not read.
void import_optional_window(Importer& hf, int64_t full_layers_by_default);

// The router and experts under `block`, which are named `parts` in the order gate, up, down.
void import_experts(Importer& hf, std::string_view block, int64_t experts,
                    const std::array<std::string_view, 3>& parts = {"gate_proj", "up_proj", "down_proj"});

// The gated layer under `module`, such as "layers.#.mlp.shared_experts".
void import_shared_expert(Importer& hf, const std::string& module);

// DeepSeek-V3's keys and names for experts, which many have taken over: groups, a bias for the choice, and
// shared experts. `block` is the module in a layer.
void import_deepseek_experts(Importer& hf, const std::string& block, bool normalises_by_default);

// The NextN layers follow the model's own. GGUF counts them among its blocks.
void import_drafting_layers(Importer& hf, int64_t drafting);
void drop_drafting_layers(Importer& hf);

// Which layers are rotated, from no_rope_layers (in which 1 means that one is) or its interval.
void import_rotated_layers(Importer& hf);

void import_latent_attention(Importer& hf);

}  // namespace suri
