// Qwen3.5 and Qwen3-Next: three gated delta nets to each layer of gated attention, then a dense layer or
// experts.
#include "models/architecture.h"

namespace suri {
namespace {

template <op::DeltaNet::Sharing kSharing>
void qwen35(ModelBuilder& model) {
  Value x = model.embed("token_embd");
  for (const Layer& layer : model.layers()) {
    const Value normed = layer.rms_norm("attn_norm", x);
    x += is_recurrent(layer) ? gated_delta_net(layer, normed, kSharing) : gated_attention(layer, normed);
    x += experts_or_dense(layer, layer.rms_norm("post_attention_norm", x));
  }
  model.logits(model.rms_norm("output_norm", x));
  const std::optional<Layer> layer = model.drafting_layer();
  if (!layer) return;
  x = draft_input(*layer);
  x += gated_attention(*layer, layer->rms_norm("attn_norm", x));
  draft_output(*layer, x + experts_or_dense(*layer, layer->rms_norm("post_attention_norm", x)));
}

// Gives the NextN layer the names that it would have after the model's own layers. Returns whether there is
// one.
bool append_qwen35_drafting_layer(Importer& hf) {
  const bool drafts = hf.has("mtp.fc.weight");
  const std::string layer = fmt::format("layers.{}.", hf.count("num_hidden_layers"));
  for (const auto& [from, to] : {std::pair{"mtp.layers.0.", ""},
                                 {"mtp.fc.", "eh_proj."},
                                 {"mtp.pre_fc_norm_embedding.", "enorm."},
                                 {"mtp.pre_fc_norm_hidden.", "hnorm."},
                                 {"mtp.norm.", "shared_head.norm."}}) {
    if (drafts) hf.strip_prefix(from, layer + to);
  }
  hf.drop("mtp.");
  return drafts;
}

void import_qwen35(Importer& hf) {
  hf.unwrap_language_model();
  hf.assume({{"hidden_size", 4096},
             {"intermediate_size", 12288},
             {"num_hidden_layers", 32},
             {"num_attention_heads", 16},
             {"num_key_value_heads", 4},
             {"head_dim", 256},
             {"max_position_embeddings", 32768},
             {"linear_num_value_heads", 32}});
  const bool drafts = append_qwen35_drafting_layer(hf);
  require_layer_types(hf, {"linear_attention", "full_attention"});
  hf.require("attn_output_gate", true);
  if (hf.config().get<std::string>("output_gate_type", "") != "silu") hf.require("output_gate_type", "swish");

  hf.rename("layers.#.post_attention_layernorm", "blk.#.post_attention_norm");
  import_decoder(hf, {.rotary_share = 0.25});
  import_rope_sections(hf, {11, 11, 10}, true);
  if (drafts) import_drafting_layers(hf, 1);
  add_one_to_gains(hf, {"output_norm", "blk.#.attn_norm", "blk.#.attn_q_norm", "blk.#.attn_k_norm",
                        "blk.#.post_attention_norm", "blk.#.nextn.enorm", "blk.#.nextn.hnorm",
                        "blk.#.nextn.shared_head_norm"});

  hf.set("ssm.inner_size", hf.count("linear_num_value_heads") * hf.count("linear_value_head_dim", 128));
  hf.set("ssm.time_step_rank", hf.count("linear_num_value_heads"));
  hf.set("ssm.group_count", hf.count("linear_num_key_heads", 16));
  hf.set("ssm.state_size", hf.count("linear_key_head_dim", 128));
  hf.set("ssm.conv_kernel", hf.count("linear_conv_kernel_dim", 4));
  import_delta_net(hf, "layers.#.linear_attn");
}

void import_qwen35moe(Importer& hf) {
  import_qwen35(hf);
  import_experts(hf, "mlp", hf.count("num_experts"));
  import_shared_expert(hf, "layers.#.mlp.shared_expert");
  hf.rename("layers.#.mlp.shared_expert_gate", "blk.#.ffn_gate_inp_shexp");
  hf.copy("expert_weights_norm", "norm_topk_prob");
}

// llama.cpp's files of it have no place for the NextN layer.
void import_qwen3next(Importer& hf) {
  hf.drop("mtp.");
  import_qwen35moe(hf);
}

// llama.cpp's Qwen3.5 has the first value head of each key head, then the second of each, and so on.
void tile_value_heads(Exporter& gguf) {
  const MetaValue* consecutive = gguf.find("ssm.consecutive_heads");
  if (consecutive == nullptr || *consecutive != MetaValue(true)) return;
  gguf.erase("ssm.consecutive_heads");
  const int64_t heads = gguf.count("ssm.time_step_rank");
  const int64_t keys = gguf.count("ssm.group_count");
  const int64_t size = gguf.count("ssm.inner_size") / heads;
  const auto tiled = [=](int64_t first, int64_t rows_of_a_head) {
    return [=](const Tensor& tensor) {
      return reorder_rows(tensor, [=](int64_t row) {
        const int64_t head = (row - first) / rows_of_a_head % heads;
        return row < first ? row : row + (head % keys * (heads / keys) + head / keys - head) * rows_of_a_head;
      });
    };
  };
  for (const char* name : {"blk.#.attn_qkv.weight", "blk.#.ssm_conv1d.weight"})
    gguf.change(name, tiled(2 * keys * gguf.count("ssm.state_size"), size));
  gguf.change("blk.#.attn_gate.weight", tiled(0, size));
  for (const char* name :
       {"blk.#.ssm_alpha.weight", "blk.#.ssm_beta.weight", "blk.#.ssm_a", "blk.#.ssm_dt.bias"})
    gguf.change(name, tiled(0, 1));
  gguf.change("blk.#.ssm_out.weight", [&](const Tensor& out) {
    return reshape(tiled(0, 1)(reshape(out, {size, heads * out.rows()})), out.shape);
  });
}

void export_delta_net_model(Exporter& gguf) {
  gguf.erase("ssm.consecutive_heads");
  gguf.set("full_attention_interval", row_lengths(gguf, "blk.#.ssm_out.weight"));
  if (!export_period(gguf, "full_attention_interval", 4)) {
    gguf.erase("full_attention_interval");
    gguf.cannot("load layers of attention that come at uneven steps");
  }
  if (gguf.count("ssm.inner_size") != gguf.count("ssm.time_step_rank") * gguf.count("ssm.state_size"))
    gguf.cannot("load a delta net whose keys and values differ in size");
  if (gguf.count("expert_count") > 0) assume_plain_experts(gguf);
}

// A folder has q, k, v and the gates by key head. Files have all of each together, and the gates apart.
void split_key_heads(Exporter& gguf) {
  const int64_t heads = gguf.count("ssm.group_count");
  const int64_t key = gguf.count("ssm.state_size");
  const int64_t values = gguf.count("ssm.inner_size") / heads;
  const auto parts = [&](std::initializer_list<std::pair<int64_t, int64_t>> starts_and_sizes) {
    std::vector<int64_t> rows;
    for (const auto& [start, size] : starts_and_sizes) {
      for (int64_t row = 0; row < heads * size; ++row)
        rows.push_back(row / size * 2 * (key + values) + start + row % size);
    }
    return [rows, total = heads * 2 * (key + values)](const Tensor& all) {
      if (all.rows() != total)
        throw FormatError("tensor {} has {} rows, not {}", quote(all.name), all.rows(), total);
      return select_rows(all, std::ssize(rows), [rows](int64_t row) { return rows[row]; });
    };
  };
  gguf.derive("blk.#.ssm_in.weight", "blk.#.attn_qkv.weight",
              parts({{0, key}, {key, key}, {2 * key, values}}));
  gguf.derive("blk.#.ssm_in.weight", "blk.#.attn_gate.weight", parts({{2 * key + values, values}}));
  gguf.remove("blk.#.ssm_in.weight");
}

void export_qwen3next(Exporter& gguf) {
  gguf.erase("rope.dimension_sections");
  export_delta_net_model(gguf);
}

}  // namespace

extern const Architecture kQwen35 = {"qwen35",
                                     qwen35<op::DeltaNet::Sharing::kTiled>,
                                     {"qwen3_5", "qwen3_5_text"},
                                     import_qwen35,
                                     export_delta_net_model,
                                     tile_value_heads};
extern const Architecture kQwen35Moe = {"qwen35moe",
                                        qwen35<op::DeltaNet::Sharing::kTiled>,
                                        {"qwen3_5_moe", "qwen3_5_moe_text"},
                                        import_qwen35moe,
                                        export_delta_net_model,
                                        tile_value_heads};
extern const Architecture kQwen3Next = {"qwen3next",      qwen35<op::DeltaNet::Sharing::kConsecutive>,
                                        {"qwen3_next"},   import_qwen3next,
                                        export_qwen3next, split_key_heads};

}  // namespace suri
