#include <rapidcheck.h>

#include "graph/program_builder.h"
#include "graph/scratch_planner.h"
#include "graph/step.h"
#include "support/errors.h"

namespace suri::testing {
namespace {

WeightId zeros(ProgramBuilder& graph, int64_t columns, int64_t rows) {
  return graph.add_weight(tensor_from_floats("w", {columns, rows}, std::vector<float>(columns * rows)));
}

TEST(ScratchPlanner, BuffersInUseTogetherNeverOverlap) {
  EXPECT_TRUE(rc::check([] {
    std::vector<Lifetime> buffers(*rc::gen::inRange(0, 40));
    for (Lifetime& buffer : buffers) {
      buffer.bytes = *rc::gen::inRange(0, 1000);
      buffer.first = *rc::gen::inRange(0, 20);
      buffer.last = buffer.first + *rc::gen::inRange(0, 6);
    }
    const ScratchPlan plan = plan_scratch(buffers);
    for (size_t a = 0; a < buffers.size(); ++a) {
      RC_ASSERT(plan.offsets[a] % kScratchAlignment == 0U);
      RC_ASSERT(plan.offsets[a] + buffers[a].bytes <= plan.bytes);
      for (size_t b = 0; b < a; ++b) {
        const bool together = buffers[a].first <= buffers[b].last && buffers[b].first <= buffers[a].last;
        const bool overlap = plan.offsets[a] < plan.offsets[b] + buffers[b].bytes &&
                             plan.offsets[b] < plan.offsets[a] + buffers[a].bytes;
        RC_ASSERT_FALSE(together && overlap);
      }
    }
  }));
}

TEST(ScratchPlanner, AChainOfAnyLengthNeedsTwoBuffers) {
  std::vector<Lifetime> chain(100);
  for (int stage = 0; stage < 100; ++stage) chain[stage] = {640, stage, stage + 1};
  EXPECT_EQ(plan_scratch(chain).bytes, 1280U);
}

TEST(Prune, OnlyWhatLeadsToStateRunsOnAllRows) {
  ProgramBuilder graph;
  const Value x = graph.add(op::Embed{zeros(graph, 8, 10)});
  const Value queries = graph.add(op::MatMul{zeros(graph, 8, 8)}, {x});
  const Value keys = graph.add(op::MatMul{zeros(graph, 8, 4)}, {x});
  graph.add(op::Scale{2}, {x});  // leads nowhere
  const StateId state = graph.add_rows({.heads = 1, .key_size = 4, .value_size = 4});
  graph.add(op::Store{state}, {keys, keys});
  graph.add_pass(PassId::kLogits, x + graph.add(op::Attention{state, 2}, {queries}));

  const Program program = graph.finish();
  std::vector<std::pair<size_t, RowSet>> found;
  for (const Node& node : program.passes.at(PassId::kLogits).nodes)
    found.emplace_back(node.op.index(), node.rows);
  const auto all = [](const Op& op) { return std::pair(op.index(), RowSet::kAll); };
  const auto outputs = [](const Op& op) { return std::pair(op.index(), RowSet::kOutputs); };
  EXPECT_THAT(found, ::testing::ElementsAre(all(op::Embed{}), outputs(op::SelectOutputs{}),
                                            outputs(op::MatMul{}), all(op::MatMul{}), all(op::Store{}),
                                            outputs(op::Attention{}), outputs(op::Add{})));
}

TEST(ProgramBuilder, RefusesSizesThatDoNotFit) {
  ProgramBuilder graph;
  const Value x = graph.add(op::Embed{zeros(graph, 8, 10)});
  EXPECT_THAT(error_of([&] { graph.add(op::MatMul{zeros(graph, 9, 3)}, {x}); }),
              Mentions("[9, 3]", "[8, 3]"));
  EXPECT_THAT(error_of([&] { graph.add(op::Route{.used = 1, .groups = 3}, {x}); }),
              Mentions("groups is 3", "8"));
  EXPECT_THAT(error_of([&] { graph.add(op::Route{.used = 5, .groups = 2}, {x}); }),
              Mentions("used is 5", "4"));
}

TEST(ProgramBuilder, RefusesRecurrentSizesThatDoNotFit) {
  ProgramBuilder graph;
  const Value x = graph.add(op::Embed{zeros(graph, 20, 1)});
  const Value heads = graph.add(op::Embed{zeros(graph, 4, 1)});
  const BlockId block = graph.add_block(48);
  const op::TimeStep time{.rates = zeros(graph, 4, 1)};
  const auto scan = [&](int groups, int size) {
    return graph.add(op::Mamba2Scan{block, groups, size, time}, {x, heads});
  };
  const auto net = [&](int key_heads, int size) {
    return graph.add(op::DeltaNet{.state = block, .key_heads = key_heads, .key_size = size, .time = time},
                     {x, heads, heads});
  };
  EXPECT_EQ(scan(1, 4).width(), 12);
  EXPECT_EQ(net(1, 6).width(), 8);
  EXPECT_THAT(error_of([&] { scan(0, 4); }), Mentions("groups is 0"));
  EXPECT_THAT(error_of([&] { scan(1, 10); }), Mentions("state size is 10", "9"));
  EXPECT_THAT(error_of([&] { scan(1, 3); }), Mentions("heads is 4", "14"));
  EXPECT_THAT(error_of([&] { net(3, 2); }), Mentions("key heads is 3", "4"));
  EXPECT_THAT(error_of([&] { net(2, 2); }), Mentions("state is 48", "24"));
  EXPECT_THAT(error_of([&] {
                graph.add(op::Convolve{block, zeros(graph, 4, 20)}, {x});
              }),
              Mentions("tail is 48", "60"));
}

TEST(Prune, ARecurrentOpSeesEveryRowEvenInAPassWithoutOutput) {
  ProgramBuilder graph;
  const Value x = graph.add(op::Embed{zeros(graph, 8, 10)});
  graph.add(op::Scale{2}, {graph.add(op::Convolve{graph.add_block(8), zeros(graph, 2, 8)}, {x})});
  graph.add_pass(PassId::kSource, Value{});
  const Pass pass = graph.finish().passes.at(PassId::kSource);
  ASSERT_EQ(pass.nodes.size(), 2U);
  EXPECT_EQ(pass.nodes[1].rows, RowSet::kAll);
  EXPECT_EQ(pass.output_width(), 0);
}

// The distances at which transformers' T5 enters each bucket.
TEST(RelativeBias, HasTheBucketsOfT5) {
  const auto starts = [](bool both_ways, int direction) {
    const op::RelativeBias bias{.max_distance = 128, .both_ways = both_ways};
    std::vector<int> found;
    for (int i = 1; i < 1000; ++i) {
      if (bias.bucket(i * direction, 32) != bias.bucket((i - 1) * direction, 32)) found.push_back(i);
    }
    return std::pair(found, bias.bucket(1000 * direction, 32));
  };
  const std::vector<int> both = {1, 2, 3, 4, 5, 6, 7, 8, 12, 16, 23, 32, 46, 64, 91};
  const std::vector<int> back = {1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15, 16,
                                 19, 21, 24, 27, 31, 35, 40, 46, 52, 59, 67, 77, 87, 99, 113};
  EXPECT_EQ(starts(true, -1), std::pair(both, 15));
  EXPECT_EQ(starts(true, 1), std::pair(both, 31));
  EXPECT_EQ(starts(false, -1), std::pair(back, 31));
  EXPECT_EQ(starts(false, 1), std::pair(std::vector<int>{}, 0));
}

TEST(ProgramBuilder, LayersWithOneRetentionFormAGroup) {
  ProgramBuilder graph;
  const Retention window{Retention::Kind::kWindow, 16};
  for (const Retention retention : {window, Retention{}, window}) graph.add_rows({1, 4, 4}, retention);
  const StateLayout state = graph.finish().state;
  EXPECT_EQ(state.groups.size(), 2U);
  EXPECT_EQ(state.rows[0].group, state.rows[2].group);
  EXPECT_NE(state.rows[0].group, state.rows[1].group);
}

TEST(Retention, GivesTheFirstRowThatATokenSees) {
  EXPECT_EQ((Retention{}.first_needed(100)), 0);
  EXPECT_EQ((Retention{Retention::Kind::kWindow, 16}.first_needed(15)), 0);
  EXPECT_EQ((Retention{Retention::Kind::kWindow, 16}.first_needed(16)), 1);
  EXPECT_EQ((Retention{Retention::Kind::kChunk, 16}.first_needed(47)), 32);
}

}  // namespace
}  // namespace suri::testing
