// What only the Vulkan back end has to get right.
#include "backends/harness.h"
#include "formats/tensor_views.h"

namespace suri::testing {
namespace {

class Gpu : public ::testing::Test {
 protected:
  void SetUp() override {
    if (!tests_gpu()) GTEST_SKIP() << "SURI_TEST_GPU is not set";
  }
};

TEST_F(Gpu, GivesTheSameBitsWithoutIntegerDotProducts) {
  for (const TensorType type : {TensorType::kQ8_0, TensorType::kQ4_K}) {
    TestProgram graph;
    const Program program =
        graph.finish_with(graph.add(op::MatMul{graph.random_weight({512, 70}, type)}, {graph.input(512)}));
    const Workload workload{.inputs = {graph.random_floats(512 * 21)}, .chunk = 20};
    EXPECT_EQ(run(*make_backend("vulkan without dot"), program, workload),
              run(*make_backend("vulkan"), program, workload));
  }
}

// The workspace holds all the segments of four rows, so these steps take theirs in up to three waves.
TEST_F(Gpu, AttendsInWavesWithTheSameBits) {
  for (const Retention retention : {Retention{}, {Retention::Kind::kWindow, 1800}}) {
    TestProgram graph;
    const Value x = graph.input(8);
    const StateId state = graph.add_rows({1, 8, 8}, retention);
    graph.add(op::Store{state}, {x, x});
    const Program program = graph.finish_with(graph.add(op::Attention{state, 1, 0.5F}, {x}));
    Workload workload{.inputs = {graph.random_floats(8 * 2100)}};
    const Floats whole = run(*make_backend("vulkan"), program, workload)[0];
    workload.chunk = 6;
    EXPECT_TRUE(run(*make_backend("vulkan"), program, workload)[0] == whole);
  }
}

TEST_F(Gpu, CapsLogitsInTheirOwnRoom) {
  const auto scratch = [](bool is_capped) {
    TestProgram graph;
    Value logits = graph.add(op::MatMul{graph.random_weight({32, 4096})}, {graph.input(32)});
    if (is_capped)
      logits = graph.add(op::Activate{Activation::kTanh}, {graph.add(op::Scale{0.1F}, {logits})});
    return make_backend("vulkan")->plan(graph.finish_with(logits), {.tokens = 8, .context = 8}, {}).scratch;
  };
  EXPECT_EQ(scratch(true), scratch(false));
}

// The range of a storage buffer may end at 128 MiB.
TEST_F(Gpu, MultipliesByAndLooksUpAMatrixOf160MiB) {
  constexpr int kColumns = 4096;
  constexpr int kRows = 10240;
  TestProgram graph;
  const Tensor few = graph.weight(graph.random_weight({kColumns, 61}));
  const WeightId matrix = graph.add_weight(select_rows(few, kRows, [](int64_t row) { return row % 61; }));
  const Program program = graph.finish_with(graph.add(op::MatMul{matrix}, {graph.add(op::Embed{matrix})}));
  const Token token = kRows - 1;
  const Position position{};
  const Range range{.count = 1};
  const int output = 0;
  const auto logits = [&](const std::string& backend) {
    Floats row(kRows);
    make_backend(backend)
        ->load(program, {.tokens = 1, .context = 1}, {})
        ->run({.tokens = {&token, 1},
               .positions = {&position, 1},
               .ranges = {&range, 1},
               .outputs = {&output, 1}},
              row);
    return row;
  };
  EXPECT_TRUE(rows_near(logits("vulkan"), logits("generic"), kRows, kFloatBound));
}

}  // namespace
}  // namespace suri::testing
