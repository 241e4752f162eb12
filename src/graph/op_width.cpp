#include "graph/op_width.h"

#include "base/error.h"

namespace suri {
namespace {

struct WidthRules {
  std::span<const int> in;
  const Program& program;

  static void expect(std::string_view what, int64_t found, int64_t expected) {
    if (found != expected) throw FormatError("{} is {}, but must be {}", what, found, expected);
  }

  static void expect_divides(std::string_view what, int64_t part, int64_t whole) {
    if (part < 1 || whole % part != 0)
      throw FormatError("{} is {}, which does not divide {}", what, part, whole);
  }

  static void expect_within(std::string_view what, int64_t found, int64_t most) {
    if (found < 1 || found > most)
      throw FormatError("{} is {}, but must be between 1 and {}", what, found, most);
  }

  void expect_vector(WeightId id, int64_t size) const {
    if (id != kAbsent)
      expect("the size of " + quote(program.weights[id].name), program.weights[id].elements(), size);
  }

  void expect_shape(WeightId id, const Shape& shape) const {
    const Tensor& tensor = program.weights[id];
    if (tensor.shape == shape) return;
    throw FormatError("{} has shape {}, expected {}", quote(tensor.name), to_string(tensor.shape),
                      to_string(shape));
  }

  void expect_block(std::string_view what, BlockId id, int64_t floats) const {
    expect(what, program.state.blocks[id].floats, floats);
  }

  void expect_time_step(const op::TimeStep& time, int heads) const {
    expect_vector(time.bias, heads);
    expect_vector(time.rates, heads);
  }

  void expect_bias(const op::RelativeBias& bias, int heads) const {
    const int64_t buckets = program.weights[bias.table].rows();
    expect_shape(bias.table, {heads, buckets});
    expect_within("attention: the greatest distance of the bias", bias.max_distance, kMaxBiasDistance);
    expect_within("attention: the count of exact buckets", buckets / (bias.both_ways ? 4 : 2),
                  bias.max_distance - 1);
  }

  int64_t operator()(const op::Embed& embed) const { return program.weights[embed.table].columns(); }

  int64_t operator()(const op::Norm& norm) const {
    expect_divides("norm: the size", norm.size, in[0]);
    if (norm.gain == kAbsent) return in[0];
    const int64_t size = program.weights[norm.gain].elements() == in[0] ? in[0] : norm.size;
    expect_vector(norm.gain, size);
    expect_vector(norm.bias, size);
    return in[0];
  }

  int64_t operator()(const op::MatMul& matmul) const {
    const Tensor& matrix = program.weights[matmul.matrix];
    expect_shape(matmul.matrix, {in[0], matrix.rows()});
    expect_vector(matmul.bias, matrix.rows());
    expect_within("the row count of " + quote(matrix.name), matrix.rows(), kMaxWidth);
    return matrix.rows();
  }

  int64_t operator()(const op::Activate& /*activate*/) const {
    expect("activation: the second width", in.back(), in[0]);
    return in[0];
  }

  int64_t operator()(const op::Add& /*add*/) const {
    expect("add: the second width", in[1], in[0]);
    return in[0];
  }

  int64_t operator()(const op::Scale& /*scale*/) const { return in[0]; }

  int64_t operator()(const op::KeepOutliers& /*keep*/) const { return in[0]; }
  int64_t operator()(const op::Xielu& /*xielu*/) const { return in[0]; }
  int64_t operator()(const op::ScaleByPosition& /*scale*/) const { return in[0]; }
  int64_t operator()(const op::Hidden& hidden) const { return hidden.width; }
  int64_t operator()(const op::Injected& injected) const { return injected.width; }
  int64_t operator()(const op::Send& /*send*/) const { return 0; }
  int64_t operator()(const op::Receive& receive) const { return receive.width; }

  int64_t operator()(const op::Constant& constant) const {
    return program.weights[constant.values].elements();
  }

  int64_t operator()(const op::HeadMatMul& matmul) const {
    const Shape& shape = program.weights[matmul.matrices].shape;
    expect("a product by heads: the number of axes", std::ssize(shape), 3);
    expect("a product by heads: the width", in[0], shape[0] * shape[2]);
    return shape[1] * shape[2];
  }

  int64_t operator()(const op::Join& join) const {
    int64_t width = 0;
    for (const auto [input, first, count] : join.runs) {
      expect_within("join: the start of a run", first + 1, in[input]);
      expect_within("join: the length of a run", count, in[input] - first);
      width += count;
    }
    return width;
  }

  int64_t operator()(const op::Multiply& /*multiply*/) const {
    expect_divides("multiply: the second width", in[1], in[0]);
    return in[0];
  }

  int64_t operator()(const op::MatchLength& /*match*/) const {
    expect_divides("matching lengths: the second width", in[1], in[0]);
    return in[0];
  }

  int64_t operator()(const op::Sum& sum) const {
    expect_divides("sum: the size", sum.size, in[0]);
    return in[0] / sum.size;
  }

  int64_t operator()(const op::Mix& mix) const {
    for (const int width : in) expect_divides("mix: the count of parts", mix.parts, width);
    return int64_t{in[0] / mix.parts} * (in[1] / mix.parts);
  }

  int64_t operator()(const op::RopeAngles& angles) const { return 2 * std::ssize(angles.frequencies); }

  int64_t operator()(const op::Rope& rope) const {
    expect_divides("rope: the head size", rope.head_size, in[0]);
    expect_within("rope: the rotated size", in[1], rope.head_size);
    return in[0];
  }

  int64_t operator()(const op::Store& store) const {
    const RowState& state = program.state.rows[store.state];
    expect("cache: the width of the keys", in[0], int64_t{state.heads} * state.key_size);
    expect("cache: the width of the values", in[1], int64_t{state.heads} * state.value_size);
    return 0;
  }

  int64_t operator()(const op::Attention& attention) const {
    const RowState& state = program.state.rows[attention.state];
    expect_divides("attention: the count of key heads", state.heads, attention.heads);
    expect("attention: the width of the queries", in[0], int64_t{attention.heads} * state.key_size);
    expect_vector(attention.sinks, attention.heads);
    if (attention.bias.table != kAbsent) expect_bias(attention.bias, attention.heads);
    return int64_t{attention.heads} * state.value_size;
  }

  int64_t operator()(const op::Route& route) const {
    expect_divides("routing: the count of expert groups", route.groups, in[0]);
    expect_within("routing: the count of groups used", route.groups_used, route.groups);
    expect_within("routing: the count of experts used", route.used,
                  int64_t{in[0]} / route.groups * route.groups_used);
    expect_vector(route.bias, in[0]);
    expect_vector(route.factors, in[0]);
    return 2 * int64_t{route.used};
  }

  int64_t operator()(const op::Experts& experts) const {
    const Shape& up = program.weights[experts.up].shape;
    expect("experts: the number of axes", std::ssize(up), 3);
    expect_within("experts: the hidden width", up[1], kMaxWidth);
    expect_shape(experts.up, {in[0], up[1], up[2]});
    if (experts.gate != kAbsent) expect_shape(experts.gate, up);
    for (const WeightId bias : {experts.gate_bias, experts.up_bias}) expect_vector(bias, up[1] * up[2]);
    expect_vector(experts.down_bias, in[0] * up[2]);
    expect_shape(experts.down, {up[1], in[0], up[2]});
    return in[0];
  }

  int64_t operator()(const op::Convolve& convolve) const {
    const int64_t size = program.weights[convolve.taps].columns();
    expect_within("convolution: the size", size, kMaxConvolutionSize);
    expect_vector(convolve.taps, size * in[0]);
    expect_vector(convolve.bias, in[0]);
    expect_block("convolution: the size of the tail", convolve.tail, (size - 1) * in[0]);
    return in[0];
  }

  int64_t operator()(const op::Mamba2Scan& scan) const {
    const int heads = in[1];
    expect_divides("scan: the count of groups", scan.groups, heads);
    expect_within("scan: the state size", scan.state_size, (in[0] - 1) / 2 / scan.groups);
    const int64_t width = in[0] - 2 * int64_t{scan.groups} * scan.state_size;
    expect_divides("scan: the count of heads", heads, width);
    expect_time_step(scan.time, heads);
    expect_vector(scan.skip, heads);
    expect_block("scan: the size of the state", scan.state, width * scan.state_size);
    return width;
  }

  int64_t operator()(const op::DeltaNet& net) const {
    const int heads = in[1];
    expect("delta net: the width of beta", in[2], heads);
    expect_divides("delta net: the count of key heads", net.key_heads, heads);
    expect_within("delta net: the key size", net.key_size, (in[0] - 1) / 2 / net.key_heads);
    const int64_t width = in[0] - 2 * int64_t{net.key_heads} * net.key_size;
    expect_divides("delta net: the count of value heads", heads, width);
    expect_time_step(net.time, heads);
    expect_block("delta net: the size of the state", net.state, width * net.key_size);
    return width;
  }

  int64_t operator()(const op::MambaScan& scan) const {
    expect("scan: the width of the steps", in[1], in[0]);
    expect("scan: the width of C", in[3], in[2]);
    expect_shape(scan.rates, {in[2], in[0]});
    expect_vector(scan.skip, in[0]);
    expect_block("scan: the size of the state", scan.state, int64_t{in[0]} * in[2]);
    return in[0];
  }

  int64_t operator()(const op::Wkv& wkv) const {
    for (const int width : in) expect("WKV: the width of an input", width, in[0]);
    expect_divides("WKV: the head size", wkv.head_size, in[0]);
    expect_block("WKV: the size of the state", wkv.state, int64_t{in[0]} * wkv.head_size);
    return in[0];
  }

  int64_t operator()(const op::SelectOutputs& /*select*/) const { return in[0]; }
};

}  // namespace

int op_width(const Op& op, std::span<const int> inputs, const Program& program) {
  const int64_t width = std::visit(WidthRules{inputs, program}, op);
  if (width > kMaxWidth) throw LimitError("a width of {} is above the limit of {}", width, kMaxWidth);
  return static_cast<int>(width);
}

}  // namespace suri
