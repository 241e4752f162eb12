#include "backends/harness.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "backends/cpu/cpu_backend.h"
#include "backends/cpu/instruction_set.h"
#include "backends/reference/reference_backend.h"
#include "quant/half.h"

namespace suri::testing {
namespace {

// Where a block keeps its 16-bit scales, and how large its integers times their own scales get.
struct BlockScales {
  std::vector<size_t> offsets;
  float integer_size;
};

BlockScales block_scales(TensorType type) {
  switch (type) {
    case TensorType::kQ4_K:
    case TensorType::kQ5_K:
      return {{0, 2}, 300};
    case TensorType::kMXFP4:
      return {};
    case TensorType::kIQ4_NL:
      return {{0}, 70};
    case TensorType::kIQ4_XS:
    case TensorType::kQ6_K:
      return {{type == TensorType::kQ6_K ? 208U : 0U}, 1000};
    case TensorType::kQ4_1:
    case TensorType::kQ5_1:
      return {{0, 2}, 10};
    default:
      return {{0}, type == TensorType::kQ8_0 ? 70.0F : 7.0F};
  }
}

int input_width(const Program& program) { return program.passes.at(PassId::kLogits).nodes[0].width; }

}  // namespace

std::vector<std::string> backend_names() {
  std::vector<std::string> names;
  for (const cpu::InstructionSet& set : cpu::instruction_sets()) names.emplace_back(set.name);
  return names;
}

std::unique_ptr<Backend> make_backend(const std::string& name, int threads) {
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
  const BlockScales scales = block_scales(type);
  for (size_t block = 0; block < bytes.size(); block += type_info(type).block_bytes) {
    if (type == TensorType::kMXFP4)
      bytes[block] = static_cast<std::byte>(std::ilogb(size) + 124 + random() % 3);
    for (const size_t offset : scales.offsets) {
      const uint16_t scale = float_to_half(random_floats(1, size / scales.integer_size)[0]);
      std::memcpy(&bytes[block + offset], &scale, sizeof scale);
    }
  }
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
                        .slot = capacity.slots - 1 - static_cast<SlotId>(sequence)});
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
