// The ops with a block of state, on every back end, against the reference.
#include <cmath>
#include <limits>

#include "backends/harness.h"

namespace suri::testing {
namespace {

using Sharing = op::DeltaNet::Sharing;

class Recurrent : public OnEveryBackend {
 protected:
  // Chunks that are shorter and longer than a convolution's tail, and than is worth copying a state for.
  void check(TestProgram& graph, Value x, Value y) {
    const std::vector<Floats> inputs = {graph.random_floats(x.width() * 41),
                                        graph.random_floats(x.width() * 2)};
    const Program program = graph.finish_with(y);
    for (const int chunk : {2, 19})
      expect_like_reference(program, {.inputs = inputs, .chunk = chunk}, kFloatBound);
  }
};
SURI_ON_EVERY_BACKEND(Recurrent);

// The first `count` values of each row, exactly.
Value leading(TestProgram& graph, Value x, int count, float factor = 1) {
  Floats matrix(x.width() * count);
  for (int i = 0; i < count; ++i) matrix[i * x.width() + i] = factor;
  return graph.add(op::MatMul{graph.add_weight(tensor_from_floats("w", {x.width(), count}, matrix))}, {x});
}

TEST_P(Recurrent, Convolve) {
  for (const auto& [channels, size] : {std::pair{13, 2}, {64, 4}, {1061, 7}}) {
    for (const bool plain : {false, true}) {
      TestProgram graph;
      const Value x = graph.input(channels);
      const op::Convolve convolve{
          graph.add_block((size - 1) * channels), graph.random_weight({size, channels}),
          plain ? kAbsent : graph.random_vector(channels), plain ? Activation::kIdentity : Activation::kSilu};
      check(graph, x, graph.add(convolve, {x}));
    }
  }
}

TEST_P(Recurrent, Mamba2Scan) {
  struct Case {
    int heads, head_size, groups, state_size;
    float step_factor = 1;
    bool plain = false;  // no bias and no skip, but limits to the step
  };
  for (const Case& test :
       {Case{4, 64, 1, 128}, {6, 5, 3, 7}, {2, 150, 2, 16}, {18, 16, 2, 16, 8}, {4, 16, 1, 16, 2, true}}) {
    SCOPED_TRACE(::testing::Message() << test.heads << " heads of " << test.head_size);
    TestProgram graph;
    const int width = test.heads * test.head_size;
    const Value x = graph.input(width + 2 * test.groups * test.state_size);
    op::Mamba2Scan scan{graph.add_block(width * test.state_size), test.groups, test.state_size,
                        graph.random_time_step(test.heads),
                        test.plain ? kAbsent : graph.random_vector(test.heads)};
    if (test.plain) scan.time = {kAbsent, scan.time.rates, 0.3F, 1.5F};
    check(graph, x, graph.add(scan, {x, leading(graph, x, test.heads, test.step_factor)}));
  }
}

TEST_P(Recurrent, MambaScan) {
  for (const auto& [channels, state_size] : {std::pair{13, 3}, {64, 16}, {301, 5}}) {
    TestProgram graph;
    const Value x = graph.input(2 * channels + 2 * state_size);
    Floats rates = graph.random_floats(channels * state_size, 2);
    for (float& rate : rates) rate = -std::exp(rate);
    const op::MambaScan scan{graph.add_block(channels * state_size),
                             graph.add_weight(tensor_from_floats("rates", {state_size, channels}, rates)),
                             graph.random_vector(channels)};
    check(graph, x,
          graph.add(scan,
                    {slice(x, 0, channels), slice(x, channels, channels), slice(x, 2 * channels, state_size),
                     slice(x, 2 * channels + state_size, state_size)}));
  }
}

TEST_P(Recurrent, Wkv) {
  for (const auto& [heads, head_size] : {std::pair{3, 7}, {2, 64}, {1, 80}}) {
    for (const bool replaces : {false, true}) {
      TestProgram graph;
      const int width = heads * head_size;
      const Value x = graph.input(5 * width);
      const auto part = [&](int index) { return slice(x, index * width, width); };
      const op::Wkv wkv{graph.add_block(width * head_size), head_size};
      const Value decays = activate(Activation::kSigmoid, part(3) + 2);
      const Value removed = part(4) * 0.08F;
      check(graph, x,
            replaces ? graph.add(wkv, {part(0), part(1), part(2), decays, removed * -1, removed})
                     : graph.add(wkv, {part(0), part(1), part(2), decays}));
    }
  }
}

TEST_P(Recurrent, DeltaNet) {
  struct Case {
    int key_heads, key_size, value_heads, value_size;
    Sharing sharing;
  };
  for (const Case& test : {Case{2, 128, 2, 128, Sharing::kTiled},
                           {2, 16, 6, 16, Sharing::kTiled},
                           {2, 16, 6, 16, Sharing::kConsecutive},
                           {3, 7, 18, 3, Sharing::kTiled},
                           {1, 33, 2, 83, Sharing::kConsecutive}}) {
    SCOPED_TRACE(::testing::Message() << test.value_heads << " heads of " << test.value_size);
    TestProgram graph;
    const int width = test.value_heads * test.value_size;
    const Value x = graph.input(width + 2 * test.key_heads * test.key_size);
    const op::DeltaNet net{graph.add_block(width * test.key_size),
                           test.key_heads,
                           test.key_size,
                           test.sharing,
                           graph.random_time_step(test.value_heads),
                           0.5F};
    // A first row is the query times the key, whose terms can all but cancel. So the error is measured
    // against a sum with a row of ordinary size.
    const Value y =
        graph.add(net, {x, leading(graph, x, test.value_heads), leading(graph, x, test.value_heads, -2)});
    check(graph, x, y + leading(graph, x, width, 0x1p-7F));
  }
}

TEST_P(Recurrent, ADecayingStateSkipsTheSubnormals) {
  if (tests_gpu()) GTEST_SKIP() << "subnormals slow only processors down";
  TestProgram graph;
  const Value x = graph.input(3);
  const op::TimeStep time{.rates = graph.add_weight(tensor_from_floats("a", {1}, Floats{-1}))};
  const Program program = graph.finish_with(
      graph.add(op::Mamba2Scan{graph.add_block(1), 1, 1, time}, {x, leading(graph, x, 1, 0)}));
  Floats input(3 * 160);  // x, B, C: one impulse, which then halves with each token
  input[0] = input[1] = 1;
  for (size_t token = 0; token < 160; ++token) input[3 * token + 2] = 1;
  const Floats y = run(*make_backend(GetParam(), 1), program, {.inputs = {input}})[0];
  EXPECT_NEAR(y[100] * 0x1p100, std::log(2), 1e-4);
  EXPECT_EQ(y[130], 0);

  const volatile float smallest = std::numeric_limits<float>::min();
  EXPECT_GT(smallest / 2, 0) << "the caller's own arithmetic has changed";
}

}  // namespace
}  // namespace suri::testing
