// The kernels and the sampler on one thread, mostly with their operands in the cache. SURI_ISA picks the set.
#include <benchmark/benchmark.h>

#include <cstring>
#include <random>
#include <string>
#include <vector>

#include "backends/cpu/instruction_set.h"
#include "base/memory_region.h"
#include "formats/checkpoint.h"
#include "sampling/sampler.h"
#include "text/tokenizer.h"

namespace suri::cpu {
namespace {

void report_rate(benchmark::State& state, double multiply_adds) {
  state.counters["MAC"] = benchmark::Counter(multiply_adds, benchmark::Counter::kIsIterationInvariantRate);
}

// Every byte 0x3C: a sane number as a half, as a float and as weights.
MemoryRegion filled(size_t bytes) {
  MemoryRegion memory(bytes, "a benchmark");
  std::memset(memory.data(), 0x3C, bytes);
  return memory;
}

void matrix(benchmark::State& state, TensorType type) {
  constexpr int kColumns = 2048;
  const auto tokens = static_cast<int>(state.range(0));
  const MatrixKernel kernel = choose_instruction_set("").kernels.matrix(type);
  const MemoryRegion panel = filled(kPanelRows * row_bytes(type, kColumns));
  const MemoryRegion inputs = filled(sizeof(float) * kColumns * tokens);
  const MemoryRegion scratch = filled(kProductWorkspaceBytes + sizeof(float) * kPanelRows * tokens);
  size_t row_stride = kernel.input == InputForm::kSlab32 ? sizeof(Slab32) : sizeof(Slab256);
  if (kernel.input == InputForm::kFloats) row_stride = sizeof(float) * kColumns;
  std::vector<const std::byte*> rows(tokens);
  for (int token = 0; token < tokens; ++token) rows[token] = inputs.data() + token * row_stride;
  auto* out = reinterpret_cast<float*>(scratch.data() + kProductWorkspaceBytes);
  while (state.KeepRunning()) {
    kernel.multiply({panel.data(), panel.data(), kColumns, rows.data(), tokens * row_stride, tokens, out,
                     scratch.data()});
  }
  report_rate(state, 1.0 * kPanelRows * kColumns * tokens);
}

// Goes round `segments` segments; many of them are read from memory.
void attention(benchmark::State& state, size_t segments) {
  const auto size = static_cast<int>(state.range(0));
  const auto queries = static_cast<int>(state.range(1));
  const size_t page_bytes = sizeof(uint16_t) * kPageRows * size;
  const size_t segment_bytes = 2 * page_bytes * kSegmentPages;
  const MemoryRegion pages = filled(segments * segment_bytes);
  const MemoryRegion query = filled(sizeof(float) * queries * size);
  const MemoryRegion out = filled(sizeof(float) * queries * size);
  const MemoryRegion scores = filled(sizeof(float) * queries * kSegmentRows);
  const std::vector<RowSpan> visible(queries, {0, kSegmentRows});
  std::vector<SoftmaxPart> parts(queries);
  SegmentProduct product{.key_type = TensorType::kF16,
                         .value_type = TensorType::kF16,
                         .key_size = size,
                         .value_size = size,
                         .queries = queries,
                         .query = reinterpret_cast<float*>(query.data()),
                         .visible = visible.data(),
                         .scores = reinterpret_cast<float*>(scores.data()),
                         .parts = parts.data(),
                         .out = reinterpret_cast<float*>(out.data())};
  const KernelTable& kernels = choose_instruction_set("").kernels;
  for (size_t segment = 0; state.KeepRunning(); ++segment) {
    // As in the cache, where the other heads and layers lie in between.
    const auto page_at = [&](size_t index, size_t page) {
      return pages.data() + (page * segments + index % segments) * 2 * page_bytes;
    };
    for (int page = 0; page < kSegmentPages; ++page) {
      product.keys[page] = page_at(segment, page);
      product.values[page] = product.keys[page] + page_bytes;
    }
    product.next_keys = page_at(segment + 1, 0);
    kernels.attend(product);
  }
  report_rate(state, 2.0 * size * kSegmentRows * queries);
}

void sampling(benchmark::State& state) {
  std::mt19937 random(1);
  std::normal_distribution<float> normal(0, 3);
  std::vector<float> logits(state.range(0));
  for (float& logit : logits) logit = normal(random);
  Checkpoint vocabulary;  // which the default samplers never read
  vocabulary.metadata.set("tokenizer.ggml.model", std::string("llama"));
  vocabulary.metadata.set("tokenizer.ggml.tokens", std::vector<std::string>{"<unk>", "<s>", "</s>"});
  const Tokenizer tokenizer(vocabulary);
  const SamplingOptions options;
  Sampler sampler(options, tokenizer);
  for (int position = 0; state.KeepRunning(); ++position)
    benchmark::DoNotOptimize(sampler.sample(logits, {}, position));
}

}  // namespace
}  // namespace suri::cpu

int main(int argc, char** argv) {
  for (const char* name : {"F16", "Q8_0", "Q4_0", "Q4_K", "Q5_K", "Q6_K", "IQ4_XS", "Q5_0", "MXFP4", "Q2_K",
                           "IQ3_S", "IQ2_XS", "IQ1_S", "TQ2_0"}) {
    benchmark::RegisterBenchmark(name, suri::cpu::matrix, *suri::find_type(name))
        ->ArgsProduct({{1, 4, 8, 16, 90}});
  }
  benchmark::RegisterBenchmark("attention", suri::cpu::attention, 1)->ArgsProduct({{64, 128}, {4, 48}});
  benchmark::RegisterBenchmark("attention_from_memory", suri::cpu::attention, 2048)
      ->ArgsProduct({{64, 128}, {2, 4}});
  benchmark::RegisterBenchmark("sampling", suri::cpu::sampling)->Arg(150000);
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
  return 0;
}
