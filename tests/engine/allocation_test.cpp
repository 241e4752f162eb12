// Counts the calls of operator new, which sanitizers need for themselves.
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)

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

TEST_P(Allocation, NoneForAToken) {
  Rig rig(fixture_, {.snapshot_bytes = 0, .threads = 2});
  Stream stream =
      rig.submit(Request{.prompt = random_text(130, 1), .stop = {"never said"}, .ignore_end = true});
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
  EXPECT_GT(piece.timings.generated_tokens, 100);
}

}  // namespace
}  // namespace suri::testing

#endif
