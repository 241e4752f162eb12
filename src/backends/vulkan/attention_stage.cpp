#include "backends/vulkan/lowering.h"

namespace suri::vulkan {
namespace {

// A dispatch that runs long makes the system reset the device, and lavapipe ends any thread's loops after
// 65,535 rounds.
constexpr uint kSegmentsInADispatch = 32;

// Steps of up to this many rows can always be split by segments.
constexpr size_t kRowsAlwaysSplit = 4;

// Steps of more rows are split a wave of segments at a time, if the workspace holds a wave of this many.
constexpr size_t kLeastWave = 4;
constexpr size_t kCarries = 2;

uint what_is_seen(const Retention& retention) {
  using enum Retention::Kind;
  return retention.kind == kWindow   ? kSeesWindow
         : retention.kind == kChunk  ? kSeesChunk
         : retention.kind == kSource ? kSeesSource
                                     : kSeesAll;
}

// Each head's bias at each distance.
uvec2 add_biases(Resources& resources, const op::RelativeBias& bias, int heads) {
  if (bias.table == kAbsent) return {};
  const size_t distances = 2 * bias.max_distance + 1;
  return resources.constants.add(
      sizeof(float) * heads * distances,
      [&table = resources.program.weights[bias.table], bias, heads, distances](std::byte* to) {
        const std::vector<float> buckets = table.to_floats();
        for (size_t i = 0; i < heads * distances; ++i) {
          const size_t bucket = bias.bucket(static_cast<int>(i % distances) - bias.max_distance,
                                            static_cast<int>(table.rows()));
          reinterpret_cast<float*>(to)[i] = buckets[bucket * heads + i / distances];
        }
      });
}

size_t piece_bytes(const AttentionLayer& layer) {
  return sizeof(float) * layer.heads * (layer.values.size + 2);
}

// With few rows, each segment gets groups of its own, or most of the device would be idle.
void record_attention(Recorder& recorder, const AttentionLayer& layer, AttentionArguments arguments) {
  const StepShape& shape = recorder.shape();
  const uint set = arguments.y & 1;
  const uint segments = shape.segments[layer.group];
  if (shape.rows[set] == 0) return;
  const size_t room = recorder.workspace_bytes() / (shape.rows[set] * piece_bytes(layer));  // in pieces
  const bool is_split = segments > 1 && room >= std::min<size_t>(segments, kLeastWave + kCarries);
  const uint queries = shape.longest_run[set] * (layer.heads / layer.stored_heads);
  const uint tile = queries <= 4 ? 4 : queries <= 8 ? 8 : 16;
  const Kernel kernel{"attention", {layer.keys.type, layer.values.type, tile, layer.keys.size % 8 == 0}};
  arguments.pieces = is_split ? static_cast<uint>(std::min<size_t>(segments, room)) : 1;
  arguments.wave = is_split && room < segments ? arguments.pieces - kCarries : arguments.pieces;
  arguments.segments = is_split ? 1 : kSegmentsInADispatch;
  const auto fold = [&] {
    recorder.dispatch({"attention_end"}, arguments,
                      {divide_up(layer.heads * layer.values.size, kGroupSize), shape.rows[set], 1});
    recorder.wait();
  };
  for (; arguments.first_segment < segments; arguments.first_segment += arguments.wave * arguments.segments) {
    recorder.dispatch(kernel, arguments,
                      {divide_up(queries, tile) * layer.stored_heads, shape.runs[set], arguments.wave});
    recorder.wait();
    if (is_split) fold();
  }
  if (!is_split) fold();
}

}  // namespace

void lower_attention(ScheduleBuilder& builder, ValueId id) {
  Resources& resources = builder.resources;
  const auto& attention = std::get<op::Attention>(builder.nodes[id].op);
  const StateStore::Layer& stored = resources.state.layer(attention.state);
  const Retention& retention = resources.program.state.groups[stored.rows.group].retention;
  const AttentionLayer layer{.biases = add_biases(resources, attention.bias, attention.heads),
                             .sinks = resources.constants.vector(attention.sinks),
                             .keys = stored.keys,
                             .values = stored.values,
                             .heads = static_cast<uint>(attention.heads),
                             .stored_heads = static_cast<uint>(stored.rows.heads),
                             .group = static_cast<uint>(stored.rows.group),
                             .sees = what_is_seen(retention),
                             .retention_size = retention.size,
                             .max_distance = attention.bias.max_distance,
                             .scale = attention.scale,
                             .softcap = attention.softcap};
  const Capacity& capacity = resources.capacity;
  const int seen = retention.forgets() ? std::min(retention.size, capacity.context) : capacity.context;
  const size_t segments = round_size(divide_up(seen, kSegmentRows) + 1);
  resources.need_workspace(piece_bytes(layer) *
                           std::max<size_t>(capacity.tokens, kRowsAlwaysSplit * segments));

  const uvec2 address = resources.constants.add(std::vector{layer});
  const ValueId queries = builder.nodes[id].inputs[0];
  builder.begin_stage("attention");
  builder.launch({queries, id}, [=](Recorder& recorder) {
    record_attention(recorder, layer, {address, recorder.place(queries), recorder.place(id)});
  });
}

}  // namespace suri::vulkan
