// Llama and its kin: Mistral, Mixtral, SmolLM, TinyLlama, Yi.
#include "models/architecture.h"

namespace suri {
namespace {

void llama(ModelBuilder& model) {
  Value x = model.embed("token_embd");
  for (const Layer& layer : model.layers()) {
    x += attention(layer, layer.rms_norm("attn_norm", x), {.rope = RopeStyle::kPairs});
    const Value normed = layer.rms_norm("ffn_norm", x);
    x += has_experts(layer) ? routed_experts(layer, normed) : gated_ffn(layer, normed, Activation::kSilu);
  }
  model.logits(model.rms_norm("output_norm", x));
}

// transformers rotates a head's two halves against each other; GGUF's Llama has each pair side by side.
Tensor interleave_halves(const Tensor& tensor, int64_t head_size) {
  const Tensor rows = tensor.shape.size() == 1 ? reshape(tensor, {1, tensor.columns()}) : tensor;
  if (head_size % 2 != 0 || rows.rows() % head_size != 0) return tensor;  // refused later, by its shape
  const auto source_row = [head_size](int64_t row) {
    return row - row % head_size + row % head_size / 2 + row % 2 * (head_size / 2);
  };
  return reshape(select_rows(rows, rows.rows(), source_row), tensor.shape);
}

void import_llama(Importer& hf) {
  const auto model_type = hf.config().get<std::string>("model_type", "llama");
  const bool mixtral = model_type == "mixtral";
  import_decoder(hf, mixtral ? DecoderDefaults{.epsilon = 1e-5, .rope_base = 1e6} : DecoderDefaults{});
  if (hf.config().get("partial_rotary_factor", 1.0) != 1) hf.refuse("partial_rotary_factor");
  if (model_type != "llama") hf.copy("attention.sliding_window", "sliding_window");
  if (mixtral) import_experts(hf, "block_sparse_moe", hf.count("num_local_experts"), {"w1", "w3", "w2"});
  for (const char* name :
       {"blk.#.attn_q.weight", "blk.#.attn_q.bias", "blk.#.attn_k.weight", "blk.#.attn_k.bias"}) {
    hf.change(name, [&](const Tensor& tensor) { return interleave_halves(tensor, imported_head_size(hf)); });
  }
}

}  // namespace

extern const Architecture kLlama = {"llama", llama, {"llama", "mistral", "mixtral"}, import_llama};

}  // namespace suri
