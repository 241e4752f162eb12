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
};

void import_decoder(Importer& hf, const DecoderDefaults& defaults = {});

int64_t imported_head_size(const Importer& hf, const DecoderDefaults& defaults = {});

// lm_head, unless the config ties it to the embedding, and a classifier.
void import_output(Importer& hf, bool tied_by_default);

// Which layers have a window, from layer_types. False if the config lacks that.
bool import_sliding_layers(Importer& hf);

// Qwen's keys: use_sliding_window, with layer_types or max_window_layers. With 0, the latter is not read.
void import_optional_window(Importer& hf, int64_t full_layers_by_default);

// The router and experts under `block`, which are named `parts` in the order gate, up, down.
void import_experts(Importer& hf, std::string_view block, int64_t experts,
                    const std::array<std::string_view, 3>& parts = {"gate_proj", "up_proj", "down_proj"});

}  // namespace suri
