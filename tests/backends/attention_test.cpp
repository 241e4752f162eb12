// The cache write and attention, on every back end, against the reference.
#include "backends/harness.h"

namespace suri::testing {
namespace {

constexpr int kAttentionInput = 12;

// Stores the keys and values that `x` gives.
void store_from(TestProgram& graph, StateId state, const RowState& rows, Value x) {
  graph.add(op::Store{state}, {graph.exact_projection(x, rows.heads * rows.key_size),
                               graph.exact_projection(x, rows.heads * rows.value_size)});
}

class Attention : public OnEveryBackend {
 protected:
  struct Case {
    RowState rows;
    int heads;
    Retention retention;
    bool bidirectional = false;
    float softcap = 0;
    int max_distance = 0;  // of a relative bias
    int length = 530;
    bool has_sinks = false;
  };

  void check(const Case& test, TensorType key_type, TensorType value_type) {
    SCOPED_TRACE(::testing::Message() << test.heads << " heads of " << test.rows.key_size << ", "
                                      << type_info(key_type).name << " and " << type_info(value_type).name);
    TestProgram graph;
    const Value x = graph.input(kAttentionInput);
    const StateId state = graph.add_rows(test.rows, test.retention);
    store_from(graph, state, test.rows, x);
    op::Attention attention{.state = state, .heads = test.heads, .scale = 0.5F, .softcap = test.softcap};
    if (test.has_sinks) attention.sinks = graph.random_vector(test.heads);
    if (test.max_distance > 0) {
      attention.bias = {graph.random_weight({test.heads, 32}), test.max_distance, test.bidirectional};
    }
    const Value y = graph.add(attention, {graph.exact_projection(x, test.heads * test.rows.key_size)});
    const Workload workload{
        .inputs = {graph.exact_bytes(kAttentionInput * test.length), graph.exact_bytes(kAttentionInput * 3)},
        .chunk = test.bidirectional ? test.length : 263,
        .output_every = 7,
        .bidirectional = test.bidirectional,
        .key_type = key_type,
        .value_type = value_type};
    expect_like_reference(graph.finish_with(y), workload, kFloatBound);
  }
};
SURI_ON_EVERY_BACKEND(Attention);

TEST_P(Attention, OfEveryRetentionAndCacheType) {
  const Case cases[] = {{{2, 64, 64}, 4},
                        {{1, 5, 19}, 7},
                        {{3, 16, 80}, 3, {Retention::Kind::kWindow, 70}},
                        {{1, 8, 8}, 50, {Retention::Kind::kWindow, 3}},
                        {{2, 8, 8}, 2, {Retention::Kind::kChunk, 100}},
                        {{2, 16, 16}, 4, {}, true}};
  for (const Case& test : cases) {
    for (const TensorType type : kCacheTypes) check(test, type, type);
  }
}

TEST_P(Attention, WithKeysAndValuesOfDifferentTypes) {
  for (const TensorType key_type : kCacheTypes) {
    for (const TensorType value_type : kCacheTypes)
      check({.rows = {2, 72, 40}, .heads = 2, .length = 80}, key_type, value_type);
  }
}

TEST_P(Attention, WithARelativeBiasOrACap) {
  const Case cases[] = {{.rows = {2, 8, 8}, .heads = 2, .max_distance = 128},
                        {.rows = {2, 8, 8}, .heads = 6, .bidirectional = true, .max_distance = 20},
                        {.rows = {1, 32, 8}, .heads = 2, .softcap = 50},
                        {.rows = {1, 32, 8},
                         .heads = 2,
                         .retention = {Retention::Kind::kWindow, 70},
                         .softcap = 1.5F,
                         .max_distance = 40}};
  for (const Case& test : cases) check(test, TensorType::kF16, TensorType::kF16);
}

// A GPU takes so many rows in several dispatches for a long range, and segment by segment for a short one.
TEST_P(Attention, FarIntoAText) {
  TestProgram graph;
  const RowState rows{1, 8, 8};
  const Value x = graph.input(kAttentionInput);
  const StateId state = graph.add_rows(rows);
  store_from(graph, state, rows, x);
  const Program program =
      graph.finish_with(graph.add(op::Attention{state, 1, 0.5F}, {graph.exact_projection(x, 8)}));
  Workload workload{
      .inputs = {graph.exact_bytes(kAttentionInput * 8502)}, .chunk = 1700, .output_every = 1700};
  const Floats sparse = run(*make_backend(GetParam()), program, workload)[0];
  expect_like_reference(program, workload, kFloatBound);
  workload.chunk = 8502;
  workload.output_every = 17;
  const Floats dense = run(*make_backend(GetParam()), program, workload)[0];
  EXPECT_TRUE(std::equal(&dense[8500 * 8], &dense[8501 * 8], &sparse[8500 * 8]));
}

TEST_P(Attention, WithSinks) {
  for (const Retention retention : {Retention{}, {Retention::Kind::kWindow, 3}})
    check({.rows = {2, 16, 16}, .heads = 6, .retention = retention, .has_sinks = true}, TensorType::kF16,
          TensorType::kF16);
}

TEST_P(Attention, LayersOfAnEncoderShareOneStateAndKeepTheirRangesApart) {
  const RowState rows{3, 32, 32};
  const auto encoder = [&](TestProgram& graph, bool shared) {
    Value x = graph.input(kAttentionInput);
    StateId state = kAbsent;
    for (int layer = 0; layer < 3; ++layer) {
      if (layer == 0 || !shared)
        state = graph.add_rows(rows, {shared ? Retention::Kind::kStep : Retention::Kind::kAll});
      store_from(graph, state, rows, x);
      const Value mixed = graph.add(op::Attention{state, 3, 0.2F}, {graph.exact_projection(x, 96)});
      x += graph.exact_projection(mixed, kAttentionInput) * 1000;
    }
    return graph.finish_with(x);
  };
  TestProgram graph;
  TestProgram twin;
  const Program shared = encoder(graph, true);
  const Program apart = encoder(twin, false);
  Workload workload{
      .output_every = 5, .bidirectional = true, .key_type = TensorType::kF32, .value_type = TensorType::kF32};
  for (const int length : {1, 9, 70, 2, 64})
    workload.inputs.push_back(graph.exact_bytes(kAttentionInput * length));
  expect_like_reference(shared, workload, kFloatBound);
  EXPECT_EQ(run(*make_backend(GetParam()), shared, workload),
            run(*make_backend(GetParam()), apart, workload));
}

TEST_P(Attention, ADecoderReadsTheRowsThatAPassWithoutOutputStored) {
  TestProgram graph;
  const RowState rows{2, 8, 24};
  const StateId source = graph.add_rows(rows, {Retention::Kind::kSource});
  store_from(graph, source, rows, graph.input(kAttentionInput));
  graph.add_pass(PassId::kSource, Value{});
  graph.clear_ops();
  const Value queries = graph.exact_projection(graph.input(kAttentionInput), 16);
  const Program program = graph.finish_with(graph.add(op::Attention{source, 2}, {queries}));

  const Floats text = graph.exact_bytes(kAttentionInput * 300);
  const Floats reply = graph.exact_bytes(kAttentionInput * 3);
  const std::vector<PageId> pages = {4, 0, 3, 1, 2};
  const auto decode = [&](const std::string& backend, int source_rows) {
    const auto executor =
        make_backend(backend)->load(program, {.tokens = 300, .context = 300, .pages = {5}}, {});
    run_range(*executor, program, PassId::kSource, {.bidirectional = true, .pages = {&pages, 1}}, text);
    return run_range(*executor, program, PassId::kLogits,
                     {.cache_index = 1000, .pages = {&pages, 1}, .source_rows = source_rows}, reply);
  };
  for (const int source_rows : {1, 64, 300}) {
    EXPECT_TRUE(
        rows_near(decode(GetParam(), source_rows), decode("reference", source_rows), 48, kFloatBound));
  }
  EXPECT_EQ(decode(GetParam(), 0), Floats(3 * 48));
  EXPECT_EQ(decode("reference", 0), Floats(3 * 48));
}

}  // namespace
}  // namespace suri::testing
