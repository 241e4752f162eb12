// Counts the calls of operator new, which sanitizers need for themselves.
#ifndef SURI_SANITIZED

#include <atomic>
#include <cstdlib>
#include <new>

#include "engine/rig.h"

namespace {
std::atomic<int64_t> allocations = 0;
}

void* operator new(size_t size) {
  ++allocations;
  if (void* memory = std::malloc(size + (size == 0))) return memory;
  throw std::bad_alloc();
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t /*size*/) noexcept { std::free(memory); }

namespace suri::testing {
namespace {

class Allocation : public ForEachModel {};
SURI_FOR_MODELS(Allocation, SURI_DECODERS, "ling");

// Buffers grow to the longest draft, so the drafts here are all of one length.
Timings generate_without_allocating(const Fixture& loaded, const SpeculationOptions& speculation,
                                    const SamplingOptions& sampling) {
  Rig rig(loaded, {.snapshot_bytes = 0, .threads = 2, .speculation = speculation});
  Stream stream = rig.submit(Request{
      .prompt = random_text(260, 1), .sampling = sampling, .stop = {"never said"}, .ignore_end = true});
  Result piece;
  const auto generate = [&](int steps) {
    for (; steps > 0; --steps) {
      rig.scheduler.step();
      if (stream.ready()) stream.next(piece);
    }
  };
  generate(10);
  const int64_t before = allocations;
  generate(100);
  EXPECT_EQ(allocations, before);
  return piece.timings;
}

TEST_P(Allocation, NoneForAToken) {
  EXPECT_GT(generate_without_allocating(fixture_, kNoDrafts, {}).generated_tokens, 100);
}

TEST_P(Allocation, NoneForADraft) {
  SamplingOptions repeating;
  repeating.logit_biases = {{50, 100}};
  EXPECT_GT(generate_without_allocating(fixture_, {.limits = {.most = 1}, .adapts = false}, repeating)
                .accepted_tokens,
            100);
}

TEST(AllocationWithAdapters, NoneInAStep) {
  const Fixture mixtral("mixtral");
  Context context(mixtral.model, {.threads = 2});
  const AdapterMix mix({{load_lora(context, fixture("adapters/mixtral"))},
                        {load_control_vector(context, fixture("adapters/control.gguf"))}});
  Sequence sequence = context.new_sequence();
  const Tokens text = random_text(20, 1);
  context.decode({&sequence, text, {}, {}, {}, &mix}, PassId::kLogits, {});
  std::vector<float> logits(mixtral.model.vocabulary);
  const Input input{&sequence, text, last_of(text), {}, {}, &mix};
  context.decode(input, PassId::kLogits, logits);
  const int64_t before = allocations;
  context.decode(input, PassId::kLogits, logits);
  EXPECT_EQ(allocations, before);
}

}  // namespace
}  // namespace suri::testing

#endif
