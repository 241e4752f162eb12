#include "models/blocks/attention.h"

#include <cmath>

#include "base/error.h"
#include "models/blocks/rope.h"

namespace suri {
namespace {

// With a window, the pattern says which layers slide: a flag for each, or n for all but every nth.
Retention layer_retention(const Layer& layer) {
  const Settings& settings = layer.settings();
  const int window = settings.count_or_zero("attention.sliding_window");
  constexpr std::string_view kPattern = "attention.sliding_window_pattern";
  const int pattern = settings.count_or_zero(kPattern, layer.index());
  const bool slides = settings.integers(kPattern) != nullptr
                          ? pattern != 0
                          : pattern == 0 || (layer.index() + 1) % pattern != 0;
  return window > 0 && slides ? Retention{Retention::Kind::kWindow, window} : Retention{};
}

}  // namespace

Value attention(const Layer& layer, Value x, const AttentionOptions& options) {
  const int heads = layer.count("attention.head_count");
  RowState rows{.heads = layer.count("attention.head_count_kv", heads),
                .key_size = layer.count("attention.key_length", x.width() / heads),
                .value_size = layer.count("attention.value_length", x.width() / heads)};
  if (heads % rows.heads != 0) {
    throw FormatError("{} is {}, which does not divide the {} query heads",
                      layer.settings().full_key("attention.head_count_kv"), rows.heads, heads);
  }
  const std::vector<int64_t> widths = {int64_t{heads} * rows.key_size, int64_t{rows.heads} * rows.key_size,
                                       int64_t{rows.heads} * rows.value_size};
  const std::vector<Value> projected =
      layer.has("attn_qkv")
          ? layer.split_linear("attn_qkv", x, widths)
          : std::vector{layer.linear("attn_q", x, widths[0]), layer.linear("attn_k", x, widths[1]),
                        layer.linear("attn_v", x, widths[2])};
  Value queries = projected[0];
  Value keys = projected[1];

  ProgramBuilder& graph = layer.graph();
  if (options.qk_norm) {
    keys = layer.rms_norm("attn_k_norm", keys, rows.key_size);
    queries = layer.rms_norm("attn_q_norm", queries, rows.key_size);
  }
  if (options.rope) {
    const op::RopeAngles turns = rope_angles(layer, rows.key_size);
    rows.rotation = {*options.rope, turns.frequencies};
    const Value angles = graph.add(turns);
    keys = graph.add(op::Rope{*options.rope, rows.key_size}, {keys, angles});
    queries = graph.add(op::Rope{*options.rope, rows.key_size}, {queries, angles});
  }
  const StateId state = graph.add_rows(rows, layer_retention(layer));
  graph.add(op::Store{state}, {keys, projected[2]});

  float scale = layer.settings().number("attention.scale", 0);
  if (scale == 0) scale = 1 / std::sqrt(static_cast<float>(rows.key_size));
  return layer.linear("attn_output", graph.add(op::Attention{state, heads, scale}, {queries}), x.width());
}

}  // namespace suri
