#pragma once

#include <gtest/gtest.h>

#include <random>
#include <string>
#include <vector>

#include "graph/backend.h"
#include "graph/program_builder.h"

namespace suri::testing {

using Floats = std::vector<float>;

// A float sum of n terms is off by about sqrt(n) 2^-24, and no sum here has over a thousand.
inline constexpr double kFloatBound = 4e-6;

inline constexpr TensorType kCacheTypes[] = {TensorType::kF16, TensorType::kF32, TensorType::kQ8_0,
                                             TensorType::kQ4_0};

// Replaces every float scale of some blocks.
void set_scales(TensorType type, std::span<std::byte> blocks, const std::function<float()>& next_scale);

// The cpu back end with each instruction set that this processor has; or with SURI_TEST_GPU=N, the device
// VulkanN.
std::vector<std::string> backend_names();
inline bool tests_gpu() { return backend_names()[0] == "vulkan"; }
std::unique_ptr<Backend> make_backend(const std::string& name, int threads = 2);

// A program under construction, with seeded random weights.
class TestProgram : public ProgramBuilder {
 public:
  // The step's own embeddings.
  Value input(int width);

  Floats random_floats(size_t count, float deviation = 1);

  // Any bytes at all, but for scales that keep the values near 1 / sqrt(columns).
  WeightId random_weight(const Shape& shape, TensorType type = TensorType::kF32);
  WeightId random_vector(int size) {
    return add_weight(tensor_from_floats("v", {size}, random_floats(size)));
  }

  // Whole numbers that reach 127 in every block lose nothing when they are quantized.
  Floats exact_bytes(int count);

  // A product that is exact for a few such numbers, so that all back ends round the same keys and values.
  Value exact_projection(Value x, int width);

  // Decay rates from next to none to forgetting at once.
  op::TimeStep random_time_step(int heads);

  Program finish_with(Value output);

  std::mt19937 random{7};
};

// Sequences that are read in turns. Their pages are scattered over the pool, and each has a slot.
struct Workload {
  std::vector<Floats> inputs;  // for each sequence, a row for each token
  int chunk = 1 << 20;         // the most tokens of one sequence in a step
  int output_every = 1;        // rows of each sequence that need output; the others are left zero
  bool bidirectional = false;
  TensorType key_type = TensorType::kF16;
  TensorType value_type = TensorType::kF16;
  std::vector<AdapterWeights> adapters;
  std::vector<std::vector<std::pair<int, float>>> mixes;  // for each sequence, its adapters and their scales
};

// A row for each token of each sequence.
std::vector<Floats> run(const Backend& backend, const Program& program, const Workload& workload);

// Runs a step of one range, whose `count` is that of the `rows` of embeddings, with output for each token.
Floats run_range(Executor& executor, const Program& program, PassId pass, Range range, const Floats& rows);

// Each row's distance from the expected one is within `bound` times the length of that.
::testing::AssertionResult rows_near(const Floats& actual, const Floats& expected, size_t width,
                                     double bound);

class OnEveryBackend : public ::testing::TestWithParam<std::string> {
 protected:
  void expect_like_reference(const Program& program, const Workload& workload, double bound, int threads = 2);
};

#define SURI_ON_EVERY_BACKEND(Suite)                                              \
  INSTANTIATE_TEST_SUITE_P(Backends, Suite, ::testing::ValuesIn(backend_names()), \
                           [](const auto& test) { return test.param; })

}  // namespace suri::testing
