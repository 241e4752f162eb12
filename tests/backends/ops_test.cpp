// The ops without state, on every back end, against the reference.
#include <cmath>
#include <cstring>
#include <functional>
#include <set>

#include "backends/harness.h"

namespace suri::testing {
namespace {

// Rounding a block to 8 bits errs by max / (127 sqrt 12) a value, and the max is under 4.5 deviations.
constexpr double kByteBound = 4.5 / 127 / 3.46;

std::vector<TensorType> matrix_types() {
  std::vector<TensorType> types;
  for (uint32_t id = 0; id < 100; ++id) {
    if (const std::optional<TensorType> type = find_type(id); type && type_info(*type).can_decode)
      types.push_back(*type);
  }
  return types;
}

class Ops : public OnEveryBackend {
 protected:
  // `record` makes the output from the input.
  template <class Record>
  void check(int width, int tokens, double bound, Record record, float deviation = 1) {
    TestProgram graph;
    const Program program = graph.finish_with(record(graph, graph.input(width)));
    expect_like_reference(program, {.inputs = {graph.random_floats(width * tokens, deviation)}}, bound);
  }
};
SURI_ON_EVERY_BACKEND(Ops);

TEST_P(Ops, EmbedLooksUpTokensAndPositionsInEveryType) {
  for (const TensorType type : matrix_types()) {
    TestProgram graph;
    const Value tokens = graph.add(op::Embed{graph.random_weight({512, 70}, type)});
    const Program program = graph.finish_with(
        tokens + graph.add(op::Embed{graph.random_weight({512, 9}), op::Embed::Index::kPosition}));
    const std::vector<Token> ids = {69, 0, 64};
    const std::vector<Position> positions = {text_position(8), text_position(0), text_position(3)};
    const std::vector<int> outputs = {0, 1, 2};
    const Range range{.count = 3};
    const auto look_up = [&](const std::string& backend, bool use_file) {
      Floats rows(3 * 512);
      make_backend(backend)
          ->load(program, {.tokens = 3, .context = 9}, {.use_file = use_file})
          ->run({.tokens = ids, .positions = positions, .ranges = {&range, 1}, .outputs = outputs}, rows);
      return rows;
    };
    EXPECT_EQ(look_up(GetParam(), true), look_up("reference", true)) << type_info(type).name;
    EXPECT_EQ(look_up(GetParam(), false), look_up("reference", true)) << type_info(type).name;
  }
}

TEST_P(Ops, EmbedLooksUpSegments) {
  TestProgram graph;
  const WeightId table = graph.add_weight(tensor_from_floats("w", {1, 2}, Floats{10, 20}));
  const Program program = graph.finish_with(graph.add(op::Embed{table, op::Embed::Index::kSegment}));
  const std::vector<Position> positions(3);
  const std::vector<int> outputs = {1, 2};
  const Range range{.count = 3};
  for (const std::string& backend : {GetParam(), std::string("reference")}) {
    const auto executor = make_backend(backend)->load(program, {.tokens = 3, .context = 3}, {});
    const auto look_up = [&](const std::vector<int>& segments) {
      Floats rows(2);
      executor->run({.positions = positions, .segments = segments, .ranges = {&range, 1}, .outputs = outputs},
                    rows);
      return rows;
    };
    EXPECT_EQ(look_up({}), (Floats{10, 10}));
    EXPECT_EQ(look_up({1, 0, 1}), (Floats{10, 20}));
    EXPECT_EQ(look_up({0, 2, 0}), (Floats{20, 10}));
  }
}

TEST_P(Ops, Norm) {
  for (const auto kind : {op::Norm::Kind::kRms, op::Norm::Kind::kLayer}) {
    for (const int size : {3, 35, 105}) {
      check(105, 9, kFloatBound, [&](TestProgram& graph, Value x) {
        return graph.add(op::Norm{kind, size, 0.01F, graph.random_vector(size)}, {x});
      });
      check(105, 9, kFloatBound, [&](TestProgram& graph, Value x) {
        return graph.add(op::Norm{kind, size, 0.01F, graph.random_vector(105), graph.random_vector(105)},
                         {x});
      });
    }
  }
}

constexpr int kWholeProducts = 1;  // as a thread count: more would cut the tokens into runs

TEST_P(Ops, MatMulOfEveryTypeRowLengthAndTokenCount) {
  for (const TensorType type : matrix_types()) {
    const int block = type_info(type).block_size;
    for (const int blocks : {1, block == 1 ? 131 : 600 / block | 1}) {
      SCOPED_TRACE(::testing::Message() << type_info(type).name << ", " << blocks << " blocks");
      TestProgram graph;
      const Value x = graph.input(block * blocks);
      const op::MatMul matmul{graph.random_weight({x.width(), 70}, type), graph.random_vector(70)};
      const Program program = graph.finish_with(graph.add(matmul, {x}));
      Workload workload{.inputs = {graph.exact_bytes(x.width() * 13)}};
      expect_like_reference(program, workload, kFloatBound, kWholeProducts);
      const auto backend = make_backend(GetParam(), kWholeProducts);
      const Floats expected = run(*backend, program, workload)[0];
      for (const int chunk : {2, 4, 5, 7, 11}) {  // with what they leave over, every size of tile
        workload.chunk = chunk;
        EXPECT_EQ(run(*backend, program, workload)[0], expected) << chunk << " at a time";
      }
      workload.chunk = 1;
      EXPECT_EQ(run(*make_backend(GetParam(), 4), program, workload)[0], expected) << "in half panels";
    }
  }
}

TEST_P(Ops, MatMulOfMoreTokensThanAProductTakes) {
  for (const TensorType type : {TensorType::kF16, TensorType::kQ4_0, TensorType::kQ4_K, TensorType::kQ3_K}) {
    TestProgram graph;
    const Value y = graph.add(op::MatMul{graph.random_weight({512, 70}, type)}, {graph.input(512)});
    expect_like_reference(graph.finish_with(y), {.inputs = {graph.exact_bytes(512 * 100)}}, kFloatBound,
                          kWholeProducts);
  }
}

// A narrow sum that overflows shows only when every product has the same sign and the largest size.
TEST_P(Ops, MatMulWithAllValuesAtTheirExtremes) {
  for (const TensorType type : matrix_types()) {
    if (type_info(type).block_size == 1) continue;
    const size_t block_bytes = type_info(type).block_bytes;
    for (const int fill : {0x00, 0x7F, 0x80, 0xFF}) {
      std::vector<std::byte> bytes(row_bytes(type, 512), static_cast<std::byte>(fill));
      set_scales(type, bytes, [sign = -1.0F]() mutable { return sign = sign > 0 ? -0.5F : 1; });
      for (size_t block = 0; type == TensorType::kQ6_K && block < bytes.size(); block += block_bytes)
        std::memset(&bytes[block + 192], 0x80, 16);
      TestProgram graph;
      const Value y = graph.add(op::MatMul{graph.add_weight(tensor_from_bytes("w", type, {512, 1}, bytes))},
                                {graph.input(512)});
      Floats input(512 * 14, 127);
      std::fill_n(input.begin(), 512 * 7, -127);
      SCOPED_TRACE(::testing::Message() << type_info(type).name << " filled with " << fill);
      const Program program = graph.finish_with(y);
      for (const int chunk : {1, 14})
        expect_like_reference(program, {.inputs = {input}, .chunk = chunk}, kFloatBound, kWholeProducts);
    }
  }
}

TEST_P(Ops, AnOutlierCostsPrecisionOnlyInItsOwnBlock) {
  for (const TensorType type : {TensorType::kQ8_0, TensorType::kQ4_K}) {
    TestProgram graph;
    const Value x = graph.input(512);
    // The weights ignore the first 256 values.
    const Tensor random = graph.weight(graph.random_weight({512, 256}, type));
    std::vector<std::byte> bytes(random.bytes());
    random.source->read(0, bytes);
    for (size_t row = 0; row < 256; ++row)
      std::memset(&bytes[row * random.row_bytes()], 0, random.row_bytes() / 2);
    const Value y =
        graph.add(op::MatMul{graph.add_weight(tensor_from_bytes("w", type, {512, 256}, bytes))}, {x});
    Floats input = graph.random_floats(512);
    input[7] = 3000;
    expect_like_reference(graph.finish_with(y), {.inputs = {input}}, kByteBound);
  }
}

TEST_P(Ops, AFineInputIsRoundedTwice) {
  for (const TensorType type : {TensorType::kQ8_0, TensorType::kQ6_K}) {
    for (const int tokens : {1, 101}) {
      check(512, tokens, kByteBound / 127, [&](TestProgram& graph, Value x) {
        return graph.add(op::MatMul{graph.random_weight({512, 70}, type), kAbsent, true}, {x});
      });
    }
  }
}

TEST_P(Ops, ActivateAddAndScale) {
  for (const Activation function :
       {Activation::kSilu, Activation::kGeluTanh, Activation::kGeluErf, Activation::kRelu,
        Activation::kSigmoid, Activation::kTanh, Activation::kIdentity, Activation::kReluSquared,
        Activation::kClampedSwish}) {
    for (const float deviation : {0.001F, 1.0F, 100.0F}) {
      check(
          77, 5, kFloatBound, [&](TestProgram& /*graph*/, Value x) { return activate(function, x); },
          deviation);
      check(
          77, 5, kFloatBound,
          [&](TestProgram& /*graph*/, Value x) { return gate(function, x, x * 0.5F) + x; }, deviation);
    }
  }
}

TEST_P(Ops, RowArithmetic) {
  const std::function<Value(TestProgram&, Value)> cases[] = {
      [](TestProgram& /*graph*/, Value x) { return activate(Activation::kExp, x); },
      [](TestProgram& /*graph*/, Value x) { return join(slice(x, 50, 25), x) + 0.5F; },
      [](TestProgram& graph, Value x) { return x * graph.add(op::Constant{graph.random_vector(75)}); },
      [](TestProgram& graph, Value x) { return x * graph.add(op::Sum{25}, {x * x}); },
      [](TestProgram& graph, Value x) {
        return graph.add(op::Mix{3}, {x, slice(x, 4, 6)});
      },
      [](TestProgram& graph, Value x) {
        return graph.add(op::MatchLength{1e-5F}, {x, slice(x, 3, 25)});
      },
      [](TestProgram& graph, Value x) { return graph.add(op::KeepOutliers{0.5F}, {x}); },
      [](TestProgram& graph, Value x) {
        return graph.add(op::Xielu{0.8F, 1.3F, 0.5F, -1e-6F}, {x});
      },
      [](TestProgram& graph, Value x) {
        return graph.add(op::ScaleByPosition{0.3F, 4, 1}, {x});
      },
      [](TestProgram& graph, Value x) { return graph.add(op::Norm{.size = 25, .epsilon = 0.1F}, {x}); }};
  for (const auto& record : cases) {
    SCOPED_TRACE(&record - cases);
    for (const int tokens : {1, 30}) check(75, tokens, kFloatBound, record);
  }
}

TEST_P(Ops, HeadMatMul) {
  for (const int tokens : {1, 70}) {
    check(3 * 21, tokens, kFloatBound, [](TestProgram& graph, Value x) {
      return graph.add(op::HeadMatMul{graph.random_weight({21, 70, 3})}, {x});
    });
    check(5 * 64, tokens, kByteBound, [](TestProgram& graph, Value x) {
      return graph.add(op::HeadMatMul{graph.random_weight({64, 128, 5}, TensorType::kQ8_0)}, {x});
    });
  }
}

TEST_P(Ops, FusedGateAndResidual) {
  check(45, 20, kFloatBound, [](TestProgram& graph, Value x) {
    const Value gates = graph.add(op::MatMul{graph.random_weight({45, 130}), graph.random_vector(130)}, {x});
    const Value hidden =
        gate(Activation::kSilu, gates, graph.add(op::MatMul{graph.random_weight({45, 130})}, {x}));
    return x + graph.add(op::MatMul{graph.random_weight({130, 45})}, {hidden});
  });
}

TEST_P(Ops, RopeOfBothStylesWholeAndInPart) {
  for (const RopeStyle style : {RopeStyle::kPairs, RopeStyle::kHalves}) {
    for (const int pairs : {1, 13, 40}) {
      check(160, 30, kFloatBound, [&](TestProgram& graph, Value x) {
        op::RopeAngles angles{.frequencies = graph.random_floats(pairs), .magnitude = 1.2F};
        for (int pair = 0; pair < pairs; ++pair) angles.axes.push_back(pair % 3);
        return graph.add(op::Rope{style, 80}, {x, graph.add(angles)});
      });
    }
  }
}

TEST_P(Ops, Route) {
  for (const auto gating : {op::Route::Gating::kSoftmax, op::Route::Gating::kSigmoid}) {
    check(24, 40, kFloatBound, [&](TestProgram& graph, Value x) {
      return graph.add(op::Route{gating, 3}, {x});
    });
    check(24, 40, kFloatBound, [&](TestProgram& graph, Value x) {
      return graph.add(op::Route{gating, 5, graph.random_vector(24), 4, 2, true, 2.5F}, {x});
    });
    check(24, 40, kFloatBound, [&](TestProgram& graph, Value x) {
      return graph.add(op::Route{gating, 5, kAbsent, 4, 2, false, 1, 1, graph.random_vector(24)}, {x});
    });
  }
}

TEST_P(Ops, RouteBreaksTiesClampsTheSumAndSurvivesNaN) {
  TestProgram graph;
  const op::Route route{
      .gating = op::Route::Gating::kSigmoid, .used = 2, .groups = 2, .groups_used = 1, .normalise = true};
  const Program program = graph.finish_with(graph.add(route, {graph.input(6)}));
  const auto routed = [&](const Floats& logits) {
    return run(*make_backend(GetParam()), program, {.inputs = {logits}})[0];
  };
  EXPECT_EQ(routed({0, 0, 0, 0, 0, 0}), (Floats{0, 1, 0.5F, 0.5F}));
  EXPECT_EQ(routed({9, -9, -9, -9, 1, 1}), (Floats{4, 5, 0.5F, 0.5F}));  // two good ones beat the best one
  EXPECT_NEAR(routed(Floats(6, -20))[2], std::exp(-20.0) * 0x1p14, 1e-9);
  const Floats from_nan = routed(Floats(6, NAN));
  EXPECT_EQ((std::set{from_nan[0], from_nan[1]}), (std::set{0.0F, 1.0F}));
}

TEST_P(Ops, Experts) {
  for (const TensorType type : {TensorType::kF32, TensorType::kQ4_0}) {
    const int hidden = type == TensorType::kF32 ? 70 : 96;
    // The quantized case rounds twice, and the gate can double the first error.
    const double bound = type == TensorType::kF32 ? kFloatBound : 3 * kByteBound;
    for (const int tokens : {1, 250}) {
      check(96, tokens, bound, [&](TestProgram& graph, Value x) {
        const Value logits = graph.add(op::MatMul{graph.random_weight({96, 5})}, {x});
        const op::Experts experts{graph.random_weight({96, hidden, 5}, type),
                                  graph.random_weight({96, hidden, 5}, type),
                                  graph.random_weight({hidden, 96, 5}, type)};
        return graph.add(experts, {x, graph.add(op::Route{.used = 2}, {logits})});
      });
    }
  }
}

TEST_P(Ops, ExpertsWithBiasesOrWithoutAGateOrWeighingTheirInput) {
  for (const int kind : {0, 1, 2}) {
    for (const int tokens : {1, 90}) {
      check(40, tokens, kFloatBound, [&](TestProgram& graph, Value x) {
        op::Experts experts{kind == 1 ? kAbsent : graph.random_weight({40, 70, 5}),
                            graph.random_weight({40, 70, 5}), graph.random_weight({70, 40, 5}),
                            kind == 1 ? Activation::kReluSquared : Activation::kClampedSwish};
        if (kind == 0) {
          experts.gate_bias = graph.random_weight({70, 5});
          experts.up_bias = graph.random_weight({70, 5});
          experts.down_bias = graph.random_weight({40, 5});
        }
        experts.weighs_input = kind == 2;
        return graph.add(experts, {x * 4.0F, graph.add(op::Route{.used = 2}, {slice(x, 0, 5)})});
      });
    }
  }
}

}  // namespace
}  // namespace suri::testing
