#include "backends/vulkan/products.h"

namespace suri::vulkan {
namespace {

// Up to here the matrix-vector kernel is used, which takes four rows at a time. Both give the same bits.
constexpr uint kFewRows = 16;
constexpr uint kFewRowsForEachExpert = 4;

bool has_few_rows(uint rows, uint parts, uint fan, uint experts) {
  return parts == kPartByRouting ? rows * fan <= kFewRowsForEachExpert * experts : rows <= kFewRows;
}

Entries entries_of(const Recorder& recorder, const Product& product, const Matrix& matrix, BufferId input) {
  return {.x = recorder.place(input),
          .y = recorder.place(product.y),
          .routing = recorder.place(product.routing),
          .fan = product.fan,
          .x_fan = product.x_fan,
          .parts = product.parts,
          .weighs = product.weighs,
          .rows = matrix.rows,
          .columns = matrix.columns};
}

void record_product(Recorder& recorder, const Product& product, const Matrix& matrix,
                    const ProductArguments& arguments) {
  const bool is_float = matrix.layout.is_float();
  const bool is_routed = product.parts == kPartByRouting;
  const uint rows = recorder.rows(product.y);
  std::vector<uint> constants = matrix.layout.constants();
  constants.insert(constants.end(), {product.gate ? 2U : 1U, product.linear.fine_input && !is_float ? 2U : 1U,
                                     !is_float || matrix.columns % 8 == 0});
  if (has_few_rows(rows, product.parts, product.fan, matrix.parts)) {
    const uint tokens = is_routed || rows == 1 ? 1 : 4;
    constants.push_back(tokens);
    recorder.dispatch({"vector_product", constants}, arguments,
                      {divide_up(matrix.rows, kPanelRows), divide_up(rows, tokens), product.fan});
  } else {
    const uint tiles = is_routed ? rows * product.fan / kTileSize + matrix.parts : divide_up(rows, kTileSize);
    recorder.dispatch({"tiled_product", constants}, arguments,
                      {divide_up(matrix.rows, kTileSize), tiles, is_routed ? 1 : product.fan});
  }
}

void record_adapters(Recorder& recorder, const AdaptArguments& arguments) {
  const Entries& entries = arguments.entries;
  recorder.dispatch(
      {"adapt"}, arguments,
      {divide_up(entries.rows, kAdaptedRows), recorder.shape().rows[entries.y & 1], entries.fan});
}

}  // namespace

bool ProductLowering::can_fuse(const op::MatMul& gate, const op::MatMul& up) const {
  const std::vector<Tensor>& weights = builder_.resources.program.weights;
  return !builder_.is_adapted && weights[gate.matrix].type == weights[up.matrix].type &&
         gate.fine_input == up.fine_input;
}

// Quantizes a value once, right behind the op that made it if that is row-wise.
BufferId ProductLowering::input_for(const Product& product) {
  if (builder_.resources.constants.matrix(product.linear.matrix).layout.is_float()) return product.x;
  const auto [entry, is_new] = quantized_.try_emplace({product.x, product.linear.fine_input});
  if (is_new) {
    const uint parts = product.linear.fine_input ? 2 : 1;
    entry->second = builder_.add_buffer(size_t{builder_.width_of(product.x)} / 32 * 12 * parts,
                                        builder_.rows_of(product.x));
    builder_.add_task({.kind = kQuantizeTask, .counts = {parts}}, entry->second, product.x);
  }
  return entry->second;
}

void ProductLowering::launch(const Product& product, BufferId input) {
  Constants& constants = builder_.resources.constants;
  const Matrix& matrix = constants.matrix(product.linear.matrix);
  const op::MatMul& first = product.gate.value_or(product.linear);
  const ProductArguments fixed{
      .matrices = {constants.matrix(first.matrix).pieces, matrix.pieces},
      .biases = {constants.vector(first.bias), constants.vector(product.linear.bias)},
      .codebook = matrix.codebook,
      .piece_shift = matrix.piece_shift,
      .function = static_cast<uint>(product.function)};
  builder_.launch({input, product.y, product.residual, product.routing}, [=, &matrix](Recorder& recorder) {
    ProductArguments arguments = fixed;
    arguments.entries = entries_of(recorder, product, matrix, input);
    arguments.residual = recorder.place(product.residual);
    record_product(recorder, product, matrix, arguments);
  });
}

void ProductLowering::launch_adapters(const Product& product) {
  const Matrix& matrix = builder_.resources.constants.matrix(product.linear.matrix);
  const uint slot =
      builder_.resources.slots.add(AdapterSlots::Use::kProduct, product.linear.matrix, matrix.parts);
  builder_.launch({product.x, product.y, product.routing}, [=, &matrix](Recorder& recorder) {
    record_adapters(recorder, {entries_of(recorder, product, matrix, product.x), slot, kNowhere});
  });
}

void ProductLowering::adapt_lookup(WeightId table, BufferId y, uint given) {
  const Tensor& tensor = builder_.resources.program.weights[table];
  const AdaptArguments fixed{.entries = {.fan = 1,
                                         .x_fan = 1,
                                         .rows = static_cast<uint>(tensor.columns()),
                                         .columns = static_cast<uint>(tensor.rows())},
                             .slot = builder_.resources.slots.add(AdapterSlots::Use::kTable, table),
                             .given = given};
  builder_.begin_stage("adapters");
  builder_.launch({y}, [=](Recorder& recorder) {
    AdaptArguments arguments = fixed;
    arguments.entries.y = recorder.place(y);
    record_adapters(recorder, arguments);
  });
}

void ProductLowering::add(std::span<const Product> products, const std::string& name) {
  std::vector<BufferId> inputs;
  for (const Product& product : products) inputs.push_back(input_for(product));
  builder_.begin_stage(
      name + " " +
      std::string(type_info(builder_.resources.program.weights[products[0].linear.matrix].type).name));
  for (size_t index = 0; index < products.size(); ++index) launch(products[index], inputs[index]);
  if (!builder_.is_adapted) return;
  builder_.begin_stage("adapters");
  for (const Product& product : products) launch_adapters(product);
}

void ProductLowering::add_experts(ValueId id) {
  const Node& node = builder_.nodes[id];
  const auto& experts = std::get<op::Experts>(node.op);
  const BufferId routing = node.inputs[1];
  const uint used = builder_.width_of(routing) / 2;
  const Matrix& matrix = builder_.resources.constants.matrix(experts.up);
  const auto add_buffer = [&](size_t width) { return builder_.add_buffer(used * width, node.rows); };
  const Product up{.linear = {experts.up, experts.up_bias},
                   .x = node.inputs[0],
                   .y = add_buffer(matrix.rows),
                   .function = experts.function,
                   .parts = kPartByRouting,
                   .fan = used,
                   .routing = routing,
                   .weighs = experts.weighs_input};
  input_for(up);

  const size_t entries = size_t{used} * builder_.resources.capacity.tokens;
  builder_.resources.need_workspace(16 * (1 + entries / kTileSize + matrix.parts) + 4 * entries);
  builder_.begin_stage("sorting by expert");
  builder_.launch({routing}, [=, count = matrix.parts](Recorder& recorder) {
    if (!has_few_rows(recorder.rows(routing), kPartByRouting, used, count))
      recorder.dispatch({"sort"}, SortArguments{recorder.place(routing), used, count}, {1, 1, 1});
  });

  const op::MatMul gate{experts.gate, experts.gate_bias};
  std::vector<Product> first = {up};
  const bool is_fused = experts.gate != kAbsent && can_fuse(gate, up.linear);
  if (is_fused) {
    first[0].gate = gate;
  } else if (experts.gate != kAbsent) {
    first.insert(first.begin(), up);
    first[0].linear = gate;
    first[0].y = add_buffer(matrix.rows);
  }
  add(first, "experts");
  Product down{.linear = {experts.down, experts.down_bias},
               .x = is_fused ? up.y : add_buffer(matrix.rows),
               .y = add_buffer(node.width),
               .parts = kPartByRouting,
               .fan = used,
               .x_fan = used,
               .routing = routing};
  if (!is_fused)
    builder_.add_task({.kind = kActivateTask, .counts = {static_cast<uint>(experts.function)}}, down.x,
                      first[0].y, first.size() > 1 ? up.y : kAbsent);
  add({&down, 1}, "experts");
  builder_.add_task({.kind = kCombineTask, .counts = {used}}, id, down.y,
                    experts.weighs_input ? kAbsent : routing);
}

}  // namespace suri::vulkan
