#include <cmath>

#include "backends/harness.h"

namespace suri::testing {
namespace {

class AdaptedOps : public OnEveryBackend {};
SURI_ON_EVERY_BACKEND(AdaptedOps);

// Quarters are exact as halves, so nothing is lost where the back end stores them so.
LowRankChange random_change(TestProgram& test, WeightId id, int part, int rank, bool is_coarse) {
  const Shape& shape = test.weight(id).shape;
  LowRankChange change{id, part,
                       test.random_floats(rank, 0.3F / std::sqrt(static_cast<float>(shape[0] * rank))),
                       test.random_floats(rank * shape[0]), test.random_floats(rank * shape[1])};
  for (Floats* values : {&change.down, &change.up}) {
    for (float& value : *values) value = is_coarse ? std::round(4 * value) / 4 : value;
  }
  return change;
}

// Two adapters, of which the second leaves some matrices and parts alone, in every kind of mix.
Workload adapted_workload(TestProgram& test, int width, const std::vector<WeightId>& matrices, int longest) {
  Workload workload{.adapters = std::vector<AdapterWeights>(2),
                    .mixes = {{{0, 1}}, {}, {{1, -2}, {0, 0.5F}}, {{1, 1}}, {{1, 1}}, {{0, 1}, {0, 0.5F}}}};
  for (const WeightId id : matrices) {
    const Tensor& matrix = test.weight(id);
    const bool is_quantized = type_info(matrix.type).block_size > 1;
    for (int part = 0; part < matrix.rows() / matrix.shape[1]; ++part) {
      workload.adapters[0].products.push_back(random_change(test, id, part, 5, is_quantized));
      if ((id + part) % 3 != 0)
        workload.adapters[1].products.push_back(random_change(test, id, part, 18, true));
    }
  }
  for (const int length : {longest, 2, 5, 1, 1, 3}) {
    Floats& input = workload.inputs.emplace_back();
    for (int token = 0; token < length; ++token)
      std::ranges::copy(test.exact_bytes(width), std::back_inserter(input));
  }
  return workload;
}

TEST(AdaptedReference, AddsTheProductOfTheFactorsAndThenTheDirection) {
  TestProgram test;
  const WeightId matrix = test.add_weight(tensor_from_floats("w", {2, 2}, Floats{1, 0, 0, 1}));
  const Value y = test.add(op::MatMul{matrix}, {test.input(2)});
  test.end_layer(3);
  const AdapterWeights adapter{.products = {{matrix, 0, {2}, {1, 3}, {1, -1}}},
                               .directions = {{2, {7, 7}}, {3, {100, 200}}}};
  const Workload workload{.inputs = {{1, 2}}, .adapters = {adapter}, .mixes = {{{0, 0.5F}}}};
  EXPECT_EQ(run(*make_backend("reference"), test.finish_with(y), workload)[0],
            (Floats{1 + 7 + 50, 2 - 7 + 100}));
}

TEST_P(AdaptedOps, ProductsOverEveryKindOfWeight) {
  using enum TensorType;
  for (const TensorType type : {kF32, kF16, kBF16, kQ8_0, kQ4_0, kQ4_K, kQ6_K, kQ3_K}) {
    SCOPED_TRACE(type_info(type).name);
    const int width = type_info(type).block_size > 1 ? 256 : 43;
    TestProgram test;
    const Value x = test.input(width);
    const std::vector<WeightId> ids = {
        test.random_weight({width, 70}, type), test.random_weight({width, 70}, type),
        test.random_weight({width, 9}, type), test.random_weight({width, width}, type)};
    const Value alone = test.add(op::MatMul{ids[2], kAbsent, true}, {x});
    const Value gates = test.add(op::MatMul{ids[0], test.random_vector(70)}, {x});
    const Value gated = gate(Activation::kTanh, gates * 0.01F, test.add(op::MatMul{ids[1]}, {x}));
    const Value fused_gates = test.add(op::MatMul{ids[1]}, {x});
    const Value fused = gate(Activation::kRelu, fused_gates, test.add(op::MatMul{ids[0]}, {x})) * 0.01F;
    const Value residual = x + test.add(op::MatMul{ids[3]}, {x});
    const Workload workload = adapted_workload(test, width, ids, 7);
    expect_like_reference(test.finish_with(join(join(alone, gated), join(fused, residual))), workload,
                          kFloatBound);
  }
}

// A layer with every op that takes adapters.
struct AdaptedLayer {
  AdaptedLayer(TensorType type, bool is_gated, int longest) {
    TestProgram test;
    const std::vector<WeightId> ids = {
        test.random_weight({64, 4}),           test.random_weight({64, 96, 4}, type),
        test.random_weight({64, 96, 4}, type), test.random_weight({96, 64, 4}, type),
        test.random_weight({32, 32, 2}, type), test.random_weight({64, 64}, type)};
    Value x = test.input(64) * 0.01F;
    const Value routing = test.add(op::Route{.used = 2}, {test.add(op::MatMul{ids[0]}, {x})});
    x += test.add(
        op::Experts{
            .gate = is_gated ? ids[1] : kAbsent, .up = ids[2], .down = ids[3], .weighs_input = !is_gated},
        {x, routing});
    test.end_layer(0);
    x += test.add(op::MatMul{ids[5]}, {test.add(op::HeadMatMul{ids[4]}, {x})});
    test.end_layer(1);
    workload = adapted_workload(test, 64, ids, longest);
    workload.adapters[0].directions = {{0, test.random_floats(64)}, {1, test.random_floats(32)}};
    program = test.finish_with(x);
  }

  Program program;
  Workload workload;
};

TEST_P(AdaptedOps, ExpertsHeadsAndDirections) {
  for (const bool is_gated : {true, false}) {
    const AdaptedLayer layer(TensorType::kF16, is_gated, 9);
    expect_like_reference(layer.program, layer.workload, kFloatBound);
  }
}

TEST_P(AdaptedOps, SameBitsWhateverTheBatch) {
  for (const TensorType type : {TensorType::kF32, TensorType::kQ4_0}) {
    const auto [program, workload] = AdaptedLayer(type, true, 200);
    const std::vector<Floats> expected = run(*make_backend(GetParam(), 2), program, workload);
    for (const auto& [chunk, threads] : {std::pair(1, 3), {7, 1}}) {
      Workload other = workload;
      other.chunk = chunk;
      EXPECT_EQ(run(*make_backend(GetParam(), threads), program, other), expected);
    }
    for (size_t sequence = 1; sequence < expected.size(); ++sequence) {
      Workload alone{.inputs = {workload.inputs[sequence]},
                     .chunk = 1,
                     .adapters = workload.adapters,
                     .mixes = {workload.mixes[sequence]}};
      EXPECT_EQ(run(*make_backend(GetParam(), 4), program, alone)[0], expected[sequence]);
      alone.mixes.clear();
      EXPECT_EQ(run(*make_backend(GetParam()), program, alone)[0] == expected[sequence],
                workload.mixes[sequence].empty());
    }
    Workload sparse = workload;
    sparse.output_every = 4;
    const Floats some = run(*make_backend(GetParam()), program, sparse)[2];
    EXPECT_TRUE(std::equal(some.end() - 64, some.end(), expected[2].end() - 64));
  }
}

}  // namespace
}  // namespace suri::testing
