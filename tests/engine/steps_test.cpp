// What only a whole Step can ask of a model, against transformers.
#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>
#include <sstream>

#include "backends/cpu/cpu_backend.h"
#include "backends/reference/reference_backend.h"
#include "base/json.h"
#include "base/text_file.h"
#include "engine/rig.h"

namespace suri::testing {
namespace {

constexpr int kStepTokens = 40;

class WholeStep : public ::testing::TestWithParam<bool> {
 protected:
  using Rows = std::vector<float>;

  WholeStep() {
    std::istringstream text(read_text_file(fixture("models/ids.txt")));
    for (Token& token : tokens_) text >> token;
  }

  static Checkpoint folder(const std::string& name) { return open_checkpoint(fixture("steps/" + name)); }

  // The rows of every `every`th token, in a fresh cache.
  Rows run(const Model& model, Step step, int every = 1) const {
    const Program& program = model.program;
    const std::vector<std::vector<PageId>> pages(program.state.groups.size(), {0});
    const Range range{.count = step.size(), .pages = pages, .slot = 0};
    std::vector<int> outputs;
    for (int token = 0; token < step.size(); token += every) outputs.push_back(token);
    step.ranges = {&range, 1};
    step.outputs = outputs;
    const Capacity capacity{kStepTokens, kStepTokens,      std::vector(pages.size(), 1),
                            1,           TensorType::kF32, TensorType::kF32};
    const auto backend = GetParam() ? make_cpu_backend({2}) : make_reference_backend();
    Rows rows(outputs.size() * program.passes.at(step.pass).output_width());
    backend->load(program, capacity, {})->run(step, rows);
    return rows;
  }

  static double error_from(const std::string& name, const Rows& actual) {
    Rows expected(actual.size());
    std::ifstream file(fixture("steps/" + name + "/expected.f32"), std::ios::binary);
    file.read(reinterpret_cast<char*>(expected.data()), std::ssize(std::as_bytes(std::span(expected))));
    if (!file || file.peek() != EOF) return INFINITY;
    double distance = 0;
    for (size_t i = 0; i < actual.size(); ++i) distance += std::pow(actual[i] - expected[i], 2);
    return std::sqrt(distance / std::inner_product(expected.begin(), expected.end(), expected.begin(), 0.0));
  }

  static std::vector<Position> text_positions() {
    std::vector<Position> positions(kStepTokens);
    for (int i = 0; i < kStepTokens; ++i) positions[i] = text_position(i);
    return positions;
  }

  std::array<Token, kStepTokens> tokens_{};
};

TEST_P(WholeStep, ImagePositionsTurnEachPairByItsAxis) {
  for (const std::string name : {"qwen2vl", "qwen35", "glm4v"}) {
    Checkpoint gguf = import_folder(folder(name));
    if (name == "glm4v")
      gguf.metadata.set("glm4moe.rope.dimension_sections", std::vector<int64_t>{1, 2, 1, 0});
    const Model model = build_model(gguf);
    std::vector<Position> positions = read_json_file(fixture("steps/positions.json"));
    const Step step{.pass = PassId::kHidden, .tokens = tokens_, .positions = positions};
    EXPECT_LT(error_from(name, run(model, step)), 1e-5) << name;
    for (Position& position : positions) std::swap(position[1], position[2]);
    EXPECT_GT(error_from(name, run(model, step)), 1e-3) << name;
  }
}

TEST_P(WholeStep, TheNextNLayerDraftsFromHiddenStatesAndTheTokensAfterThem) {
  EXPECT_FALSE(build_model(folder("ling")).program.passes.contains(PassId::kDraft));
  const Model model = build_model(folder("ling"), {.drafts = true});
  const std::vector<Position> positions = text_positions();
  const Rows hidden = run(model, {.pass = PassId::kHidden, .tokens = tokens_, .positions = positions});
  const Step draft{.pass = PassId::kDraft,
                   .tokens = std::span(tokens_).subspan(1),
                   .hidden = hidden,
                   .positions = std::span(positions).subspan(1)};
  const Rows rows = run(model, draft, 6);
  const auto width = static_cast<ptrdiff_t>(hidden.size() / kStepTokens);
  Rows logits;
  for (auto row = rows.begin(); row != rows.end(); row += width + model.vocabulary)
    logits.insert(logits.end(), row + width, row + width + model.vocabulary);
  EXPECT_LT(error_from("ling", logits), 1e-5);
}

INSTANTIATE_TEST_SUITE_P(Backends, WholeStep, ::testing::Bool(),
                         [](const auto& test) { return test.param ? "cpu" : "reference"; });

}  // namespace
}  // namespace suri::testing
