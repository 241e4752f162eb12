#include "backends/harness.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "backends/cpu/cpu_backend.h"
#include "backends/cpu/instruction_set.h"
#include "backends/reference/reference_backend.h"
#include "backends/vulkan/vulkan_backend.h"
#include "quant/half.h"

namespace suri::testing {
namespace {

// Where a block keeps its 16-bit scales.
std::vector<size_t> scale_offsets(TensorType type) {
  using enum TensorType;
  const size_t end = type_info(type).block_bytes;
  if (type == kQ4_1 || type == kQ5_1 || type == kQ4_K || type == kQ5_K) return {0, 2};
  if (type == kQ2_K) return {end - 4, end - 2};
  if (type == kQ3_K || type == kQ6_K || type == kTQ1_0 || type == kTQ2_0) return {end - 2};
  return {0};
}

// About how large a block's values are when its scale is 1.
float integer_size(TensorType type) {
  using enum TensorType;
  if (type == kQ4_K || type == kQ5_K) return 300;
  if (type == kIQ4_XS || type == kQ6_K) return 1000;
  if (type == kQ8_0 || type == kIQ4_NL || type == kQ3_K || type == kIQ3_XXS || type == kIQ3_S) return 70;
  return type == kQ4_1 || type == kQ5_1 ? 10 : 7;
}

int input_width(const Program& program) { return program.passes.at(PassId::kLogits).nodes[0].width; }

// An executor keeps its device open, and with it the shaders that have been compiled. They must close before
// the exit, by when the validation layers have destroyed their own statics.
struct OpenDevices : ::testing::Environment {
  void TearDown() override { keepers.clear(); }

  std::map<std::string, std::unique_ptr<Executor>> keepers;
};
auto* const open_devices = static_cast<OpenDevices*>(::testing::AddGlobalTestEnvironment(new OpenDevices));

}  // namespace

void set_scales(TensorType type, std::span<std::byte> blocks, const std::function<float()>& next_scale) {
  for (; !blocks.empty(); blocks = blocks.subspan(type_info(type).block_bytes)) {
    for (const size_t offset : scale_offsets(type)) {
      const float scale = next_scale();
      const uint16_t half = float_to_half(scale);
      if (type == TensorType::kMXFP4) {
        blocks[0] = static_cast<std::byte>(128 + std::ilogb(scale));
      } else if (type == TensorType::kIQ1_M) {
        for (int i = 0; i < 4; ++i)
          blocks[49 + 2 * i] =
              (blocks[49 + 2 * i] & std::byte{15}) | static_cast<std::byte>(half >> 4 * i << 4);
      } else {
        std::memcpy(&blocks[offset], &half, sizeof half);
      }
    }
  }
}

std::vector<std::string> backend_names() {
  std::vector<std::string> names;
  if (std::getenv("SURI_TEST_GPU") != nullptr) return {"vulkan"};
  for (const cpu::InstructionSet& set : cpu::instruction_sets()) names.emplace_back(set.name);
  return names;
}

std::unique_ptr<Backend> make_backend(const std::string& name, int threads) {
  if (name.starts_with("vulkan")) {
    const VulkanOptions options{.gpu = std::stoi(std::getenv("SURI_TEST_GPU")),
                                .integer_dot = name == "vulkan"};
    static const Program nothing;
    auto& keepers = open_devices->keepers;
    if (!keepers.contains(name)) keepers[name] = make_vulkan_backend(options)->load(nothing, {}, {});
    return make_vulkan_backend(options);
  }
  return name == "reference" ? make_reference_backend() : make_cpu_backend({threads, name});
}

Value TestProgram::input(int width) { return add(op::Embed{random_weight({width, 1})}); }

Floats TestProgram::random_floats(size_t count, float deviation) {
  std::normal_distribution<float> normal(0, deviation);
  Floats values(count);
  for (float& value : values) value = normal(random);
  return values;
}

WeightId TestProgram::random_weight(const Shape& shape, TensorType type) {
  const int64_t count = std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
  const float size = 1 / std::sqrt(static_cast<float>(shape[0]));
  std::vector<std::byte> bytes(row_bytes(type, count));
  if (type_info(type).block_size == 1) {
    encode(type, random_floats(count, size), bytes.data());
    return add_weight(tensor_from_bytes("w", type, shape, std::move(bytes)));
  }
  for (std::byte& byte : bytes) byte = static_cast<std::byte>(random());
  set_scales(type, bytes, [&] { return random_floats(1, size / integer_size(type))[0]; });
  return add_weight(tensor_from_bytes("w", type, shape, std::move(bytes)));
}

Floats TestProgram::exact_bytes(int count) {
  Floats values(count);
  for (int i = 0; i < count; ++i) values[i] = i % 32 == 5 ? -127 : static_cast<float>(random() % 255) - 127;
  return values;
}

Value TestProgram::exact_projection(Value x, int width) {
  Floats matrix(x.width() * width);
  for (float& value : matrix) value = (static_cast<float>(random() % 255) - 127) / 32768;
  return add(op::MatMul{add_weight(tensor_from_floats("w", {x.width(), width}, matrix))}, {x});
}

op::TimeStep TestProgram::random_time_step(int heads) {
  Floats rates = random_floats(heads, 2);
  for (float& rate : rates) rate = -std::exp(rate - 1);
  return {random_vector(heads), add_weight(tensor_from_floats("a", {heads}, rates))};
}

Program TestProgram::finish_with(Value output) {
  add_pass(PassId::kLogits, output);
  return finish();
}

std::vector<Floats> run(const Backend& backend, const Program& program, const Workload& workload) {
  const int in = input_width(program);
  const int out = program.passes.at(PassId::kLogits).output_width();
  Capacity capacity{.slots = static_cast<int>(workload.inputs.size()),
                    .key_type = workload.key_type,
                    .value_type = workload.value_type};
  std::vector<Floats> results;
  std::vector<PageId> pages;
  for (const Floats& input : workload.inputs) {
    const int length = static_cast<int>(input.size()) / in;
    capacity.tokens += std::min(length, workload.chunk);
    capacity.context = std::max(capacity.context, length);
    results.emplace_back(length * out);
    pages.resize(pages.size() + divide_up(length, kPageRows));
  }
  std::iota(pages.begin(), pages.end(), 0);
  std::shuffle(pages.begin(), pages.end(), std::mt19937(workload.chunk));
  capacity.pages.assign(program.state.groups.size(), static_cast<int>(pages.size()));
  std::vector<std::vector<std::vector<PageId>>> tables;  // [sequence][group][page]
  for (const Floats& input : workload.inputs) {
    const auto first = pages.end() - divide_up(std::ssize(input) / in, kPageRows);
    tables.emplace_back(program.state.groups.size(), std::vector(first, pages.end()));
    pages.erase(first, pages.end());
  }

  const std::unique_ptr<Executor> executor = backend.load(program, capacity, {});
  std::vector<std::unique_ptr<LoadedAdapter>> adapters;
  for (const AdapterWeights& weights : workload.adapters) adapters.push_back(executor->load_adapter(weights));
  std::vector<std::vector<ScaledAdapter>> mixes(workload.inputs.size());
  for (size_t sequence = 0; sequence < workload.mixes.size(); ++sequence) {
    for (const auto& [index, scale] : workload.mixes[sequence])
      mixes[sequence].push_back({adapters[index].get(), scale});
  }
  for (int done = 0; done < capacity.context; done += workload.chunk) {
    Floats embeddings;
    std::vector<Position> positions;
    std::vector<Range> ranges;
    std::vector<int> outputs;
    std::vector<float*> targets;
    for (size_t sequence = 0; sequence < results.size(); ++sequence) {
      const Floats& input = workload.inputs[sequence];
      const int count = std::min(static_cast<int>(input.size()) / in - done, workload.chunk);
      if (count <= 0) continue;
      ranges.push_back({.first = static_cast<int>(positions.size()),
                        .count = count,
                        .cache_index = done,
                        .bidirectional = workload.bidirectional,
                        .pages = tables[sequence],
                        .slot = capacity.slots - 1 - static_cast<SlotId>(sequence),
                        .adapters = mixes[sequence]});
      embeddings.insert(embeddings.end(), input.begin() + done * in, input.begin() + (done + count) * in);
      for (int index = done; index < done + count; ++index) {
        if (index % workload.output_every == 0) {
          outputs.push_back(static_cast<int>(positions.size()));
          targets.push_back(&results[sequence][index * out]);
        }
        positions.push_back({index, index / 3, index % 3});
      }
    }
    Floats rows(outputs.size() * out);
    executor->run({.embeddings = embeddings, .positions = positions, .ranges = ranges, .outputs = outputs},
                  rows);
    for (size_t row = 0; row < targets.size(); ++row) std::copy_n(&rows[row * out], out, targets[row]);
  }
  return results;
}

Floats run_range(Executor& executor, const Program& program, PassId pass, Range range, const Floats& rows) {
  range.count = static_cast<int>(rows.size()) / input_width(program);
  std::vector<int> outputs(range.count);
  std::iota(outputs.begin(), outputs.end(), 0);
  const std::vector<Position> positions(range.count);
  Floats result(range.count * program.passes.at(pass).output_width());
  executor.run(
      {.pass = pass, .embeddings = rows, .positions = positions, .ranges = {&range, 1}, .outputs = outputs},
      result);
  return result;
}

::testing::AssertionResult rows_near(const Floats& actual, const Floats& expected, size_t width,
                                     double bound) {
  if (actual.size() != expected.size() || actual.empty())
    return ::testing::AssertionFailure() << "wrong size";
  for (size_t start = 0; start < actual.size(); start += width) {
    double distance = 0;
    double length = 0;
    for (size_t i = start; i < start + width; ++i) {
      distance += std::pow(double{actual[i]} - expected[i], 2);
      length += std::pow(expected[i], 2);
    }
    if (!(std::sqrt(distance) <= bound * std::sqrt(length))) {
      return ::testing::AssertionFailure()
             << "row " << start / width << " is off by " << std::sqrt(distance / length);
    }
  }
  return ::testing::AssertionSuccess();
}

void OnEveryBackend::expect_like_reference(const Program& program, const Workload& workload, double bound,
                                           int threads) {
  const std::vector<Floats> expected = run(*make_backend("reference"), program, workload);
  const std::vector<Floats> actual = run(*make_backend(GetParam(), threads), program, workload);
  for (size_t sequence = 0; sequence < expected.size(); ++sequence) {
    EXPECT_TRUE(rows_near(actual[sequence], expected[sequence],
                          program.passes.at(PassId::kLogits).output_width(), bound));
  }
}

}  // namespace suri::testing
