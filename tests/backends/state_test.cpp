// Copying state within a back end, and moving it from one to another.
#include <cmath>

#include "backends/harness.h"
#include "support/errors.h"

namespace suri::testing {
namespace {

constexpr int kStateInput = 12;
constexpr int kPromptRows = 100;
constexpr RowState kStateRows[] = {{2, 40, 19}, {1, 64, 64}};

using Bytes = std::vector<std::byte>;

// Two layers of attention and the three kinds of block, side by side.
Program every_kind_of_state(TestProgram& graph) {
  const Value x = graph.input(kStateInput);
  const auto project = [&](int width) { return graph.exact_projection(x, width); };
  Value y = graph.add(op::Convolve{graph.add_block(3 * 38), graph.random_weight({4, 38})}, {project(38)});
  y += graph.add(op::Mamba2Scan{graph.add_block(38 * 5), 1, 5, graph.random_time_step(2)},
                 {project(48), project(2)});
  y += graph.add(
      op::DeltaNet{
          .state = graph.add_block(38 * 6), .key_heads = 1, .key_size = 6, .time = graph.random_time_step(2)},
      {project(50), project(2), project(2)});
  for (const RowState& rows : kStateRows) {
    const StateId state = graph.add_rows(rows);
    graph.add(op::Store{state}, {project(rows.heads * rows.key_size), project(rows.heads * rows.value_size)});
    const Value mixed = graph.add(op::Attention{state, 2, 0.3F}, {project(2 * rows.key_size)});
    y += graph.add(op::MatMul{graph.random_weight({mixed.width(), 38})}, {mixed});
  }
  return graph.finish_with(y);
}

class State : public OnEveryBackend {
 protected:
  // Where a sequence's state is.
  struct Place {
    std::vector<PageId> pages;
    SlotId slot;
  };

  std::unique_ptr<Executor> load(const std::string& backend) const {
    return make_backend(backend)->load(program_, capacity_, {});
  }

  Floats read_prompt(Executor& executor, const Place& place) const {
    return run_range(executor, program_, PassId::kLogits, {.pages = {&place.pages, 1}, .slot = place.slot},
                     prompt_);
  }

  Floats resume(Executor& executor, const Place& place) const {
    return run_range(executor, program_, PassId::kLogits,
                     {.cache_index = kPromptRows, .pages = {&place.pages, 1}, .slot = place.slot}, rest_);
  }

  // Calls `visit(state, page, first, rows)` for pieces of the prompt's rows that start within pages too.
  template <class Visit>
  void for_each_piece(Bytes& bytes, const Place& place, Visit visit) const {
    size_t offset = 0;
    for (StateId state = 0; state < std::ssize(kStateRows); ++state) {
      for (const RowSpan rows : {RowSpan{0, 64}, {64, 69}, {69, kPromptRows}}) {
        const size_t size = (rows.end - rows.begin) *
                            stored_row_bytes(kStateRows[state], capacity_.key_type, capacity_.value_type);
        bytes.resize(std::max(bytes.size(), offset + size));
        visit(state, place.pages[rows.begin / kPageRows], rows.begin % kPageRows,
              std::span(bytes).subspan(offset, size));
        offset += size;
      }
    }
  }

  Bytes rows_of(Executor& executor, const Place& place) const {
    Bytes bytes;
    for_each_piece(bytes, place, [&](auto... piece) { executor.read_rows(piece...); });
    return bytes;
  }

  // From `first_` of one executor to `second_` of another.
  void move_state(Executor& from, Executor& to) const {
    Bytes bytes = rows_of(from, first_);
    for_each_piece(bytes, second_, [&](auto... piece) { to.write_rows(piece...); });
    for (BlockId block = 0; block < std::ssize(program_.state.blocks); ++block) {
      Floats values(program_.state.blocks[block].floats);
      from.read_block(block, first_.slot, values);
      to.write_block(block, second_.slot, values);
    }
  }

  TestProgram graph_;
  Program program_ = every_kind_of_state(graph_);
  Floats prompt_ = graph_.exact_bytes(kStateInput * kPromptRows);
  Floats rest_ = graph_.exact_bytes(kStateInput * 5);
  Capacity capacity_{.tokens = kPromptRows, .context = 128, .pages = {4}, .slots = 2};
  Place first_{{2, 0}, 1};
  Place second_{{1, 3}, 0};
};
SURI_ON_EVERY_BACKEND(State);

TEST_P(State, ACopyGoesOnLikeItsOriginal) {
  for (const std::string& backend : {GetParam(), std::string("reference")}) {
    for (const TensorType type : kCacheTypes) {
      capacity_.key_type = capacity_.value_type = type;
      const auto executor = load(backend);
      read_prompt(*executor, first_);
      for (const int page : {0, 1}) executor->copy_page(0, first_.pages[page], second_.pages[page]);
      executor->copy_slot(first_.slot, second_.slot);
      const Floats original = resume(*executor, first_);
      EXPECT_EQ(resume(*executor, second_), original) << backend << ", " << type_info(type).name;
    }
  }
}

TEST_P(State, AClearedSlotStartsAfresh) {
  for (const std::string& backend : {GetParam(), std::string("reference")}) {
    const auto executor = load(backend);
    const Floats fresh = read_prompt(*executor, first_);
    EXPECT_NE(read_prompt(*executor, first_), fresh);
    executor->copy_slot(kNoSlot, first_.slot);
    EXPECT_EQ(read_prompt(*executor, first_), fresh);
  }
}

TEST_P(State, MovesBetweenBackEndsInOneStoredForm) {
  for (const TensorType key_type : kCacheTypes) {
    for (const TensorType value_type : kCacheTypes) {
      if (tests_gpu() && key_type != value_type) continue;  // each pair is a shader to compile
      SCOPED_TRACE(::testing::Message() << type_info(key_type).name << " and " << type_info(value_type).name);
      capacity_.key_type = key_type;
      capacity_.value_type = value_type;
      const auto own = load(GetParam());
      const auto reference = load("reference");
      read_prompt(*own, first_);
      read_prompt(*reference, first_);
      EXPECT_TRUE(rows_of(*own, first_) == rows_of(*reference, first_));

      const auto twin = load(GetParam());
      move_state(*own, *twin);
      move_state(*own, *reference);
      move_state(*reference, *own);
      EXPECT_EQ(resume(*twin, second_), resume(*own, first_));
      const Floats expected = resume(*reference, first_);
      EXPECT_TRUE(rows_near(resume(*own, second_), expected, 38, kFloatBound));
      EXPECT_TRUE(rows_near(resume(*reference, second_), expected, 38, kFloatBound));
    }
  }
}

TEST_P(State, APageTakesItsStoredSize) {
  TestProgram graph;
  const RowState rows{8, 128, 64};
  graph.add_rows(rows);
  const Program program = graph.finish_with(graph.input(1));
  for (const TensorType type : kCacheTypes) {
    const Capacity capacity{.tokens = 1, .context = 1, .pages = {1}, .key_type = type, .value_type = type};
    EXPECT_EQ(make_backend(GetParam())->plan(program, capacity, {}).cache,
              kPageRows * stored_row_bytes(rows, type, type));
  }
}

TEST_P(State, OtherCacheTypesAreRefusedByName) {
  capacity_.value_type = TensorType::kQ5_1;
  EXPECT_THAT(error_of([&] { load(GetParam()); }), Mentions("values", "Q5_1"));
  capacity_.key_type = TensorType::kBF16;
  EXPECT_THAT(error_of([&] { load(GetParam()); }), Mentions("keys", "BF16"));
}

}  // namespace
}  // namespace suri::testing
