// A sequence's outputs depend on nothing but its own tokens.
#include <cmath>

#include "backends/harness.h"

namespace suri::testing {
namespace {

constexpr int kWidth = 256;

Program mixed_layers(TestProgram& graph) {
  const auto linear = [&](Value x, int width, TensorType type) {
    return graph.add(op::MatMul{graph.random_weight({x.width(), width}, type)}, {x});
  };
  const auto norm = [&](Value x) {
    return graph.add(op::Norm{op::Norm::Kind::kRms, kWidth, 1e-5F, graph.random_vector(kWidth)}, {x});
  };
  Value x = graph.input(kWidth);
  const Value angles = graph.add(op::RopeAngles{graph.random_floats(12)});
  const auto convolved = [&](int width) {
    const op::Convolve convolve{graph.add_block(3 * width), graph.random_weight({4, width}),
                                graph.random_vector(width), Activation::kSilu};
    return graph.add(convolve, {linear(norm(x), width, TensorType::kQ8_0)});
  };
  const auto per_head = [&](int heads) { return linear(norm(x), heads, TensorType::kF32); };
  const op::Mamba2Scan scan{graph.add_block(2 * 83 * 9), 2, 9, graph.random_time_step(2),
                            graph.random_vector(2)};
  x += linear(graph.add(scan, {convolved(2 * 83 + 4 * 9), per_head(2)}), kWidth, TensorType::kF16);
  const op::DeltaNet net{.state = graph.add_block(2 * 131 * 20),
                         .key_heads = 1,
                         .key_size = 20,
                         .time = graph.random_time_step(2)};
  x += linear(graph.add(net, {convolved(2 * 20 + 2 * 131), per_head(2), per_head(2)}), kWidth,
              TensorType::kF16);
  for (const Retention retention : {Retention{Retention::Kind::kWindow, 300}, Retention{}}) {
    Value normed = norm(x);
    const Value queries =
        graph.add(op::Rope{RopeStyle::kPairs, 32}, {linear(normed, 96, TensorType::kQ4_K), angles});
    const StateId state = graph.add_rows({1, 32, 32}, retention);
    graph.add(op::Store{state},
              {linear(normed, 32, retention.forgets() ? TensorType::kQ5_K : TensorType::kIQ4_XS),
               linear(normed, 32, TensorType::kQ6_K)});
    op::Attention attention{state, 3, 0.2F};
    if (retention.forgets()) attention = {state, 3, 0.2F, {graph.random_weight({3, 32}), 128}, 5};
    x += linear(graph.add(attention, {queries}), kWidth, TensorType::kQ8_0);
    normed = norm(x);
    const Value routing = graph.add(op::Route{.used = 3}, {linear(normed, 6, TensorType::kF16)});
    const op::Experts experts{graph.random_weight({kWidth, 32, 6}, TensorType::kQ4_K),
                              graph.random_weight({kWidth, 32, 6}, TensorType::kQ4_0),
                              graph.random_weight({32, kWidth, 6}, TensorType::kQ5_1)};
    x += graph.add(experts, {normed, routing});
  }
  return graph.finish_with(linear(norm(x), 50, TensorType::kBF16));
}

class SameBits : public OnEveryBackend {
 protected:
  std::vector<Floats> outputs(const Workload& workload, int threads) const {
    return run(*make_backend(GetParam(), threads), program_, workload);
  }

  TestProgram graph_;
  Program program_ = mixed_layers(graph_);
  Floats input_ = graph_.random_floats((tests_gpu() ? 330 : 600) * kWidth);  // a software device is slow
  Floats alone_ = outputs({.inputs = {input_}}, 1)[0];
};
SURI_ON_EVERY_BACKEND(SameBits);

TEST_P(SameBits, UnderAnyChunkingAndThreadCount) {
  ASSERT_TRUE(std::isfinite(alone_.back()));
  for (const auto& [chunk, threads] : {std::pair{1, 1}, {1, 3}, {1, 9}, {2, 2}, {7, 5}, {97, 2}, {600, 4}}) {
    if (tests_gpu() && threads > 2) continue;  // it has no use for them
    EXPECT_EQ(outputs({.inputs = {input_}, .chunk = chunk}, threads)[0], alone_)
        << chunk << " by " << threads;
  }
}

TEST_P(SameBits, WithAQuantizedCache) {
  for (const auto& [keys, values] :
       {std::pair{TensorType::kQ8_0, TensorType::kQ4_0}, {TensorType::kQ4_0, TensorType::kQ8_0}}) {
    Workload workload{.inputs = {input_}, .key_type = keys, .value_type = values};
    const Floats alone = outputs(workload, 1)[0];
    EXPECT_NE(alone, alone_);
    workload.inputs.emplace_back(70 * kWidth, NAN);
    for (const auto& [chunk, threads] : {std::pair{tests_gpu() ? 13 : 1, 2}, {23, 3}}) {
      workload.chunk = chunk;
      EXPECT_EQ(outputs(workload, threads)[0], alone) << chunk << " by " << threads;
    }
  }
}

TEST_P(SameBits, BesideOtherSequencesEvenBrokenOnes) {
  const Workload workload{.inputs = {Floats(70 * kWidth, NAN), input_, graph_.random_floats(333 * kWidth)},
                          .chunk = 11};
  EXPECT_EQ(outputs(workload, 2)[1], alone_);
}

TEST_P(SameBits, WhateverFollowsInTheSameStep) {
  std::fill(input_.begin() + 130 * kWidth, input_.end(), NAN);
  Floats found = outputs({.inputs = {input_}}, 2)[0];
  EXPECT_TRUE(std::isnan(found[130 * 50]));
  found.resize(130 * 50);
  alone_.resize(130 * 50);
  EXPECT_EQ(found, alone_);
}

TEST_P(SameBits, WhicheverRowsNeedOutput) {
  for (size_t i = 0; i < alone_.size(); ++i) alone_[i] = i / 50 % 23 == 0 ? alone_[i] : 0;
  EXPECT_EQ(outputs({.inputs = {input_}, .chunk = 16, .output_every = 23}, 2)[0], alone_);
}

}  // namespace
}  // namespace suri::testing
