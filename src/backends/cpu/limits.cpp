#include "backends/cpu/limits.h"

#include <algorithm>
#include <atomic>
#include <chrono>

namespace suri::cpu {
namespace {

// `work(task)` returns how much it did.
template <class Amount>
double best_rate(ThreadPool& threads, int runs, Amount work) {
  double best = 0;
  for (int run = 0; run < runs; ++run) {
    std::atomic<int64_t> done = 0;
    const auto start = std::chrono::steady_clock::now();
    threads.for_each(threads.size(), [&](int task, int /*thread*/) { done += work(task); });
    const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
    best = std::max(best, static_cast<double>(done) / took.count());
  }
  return best;
}

}  // namespace

DeviceLimits measure_limits(const KernelTable& kernels, ThreadPool& threads,
                            std::span<const std::byte> memory) {
  constexpr int kRounds = 2'000'000;
  DeviceLimits limits{
      .byte_products = best_rate(threads, 4, [&](int /*task*/) { return kernels.multiply_bytes(kRounds); }),
      .float_products =
          best_rate(threads, 4, [&](int /*task*/) { return kernels.multiply_floats(kRounds); })};
  const size_t share = std::min(memory.size(), size_t{2} << 30) / threads.size();
  for (const int streams : {1, 3, 7}) {
    limits.bytes = std::max(limits.bytes, best_rate(threads, 2, [&](int task) {
                              kernels.read_streams(memory.data() + task * share, share, streams);
                              return static_cast<int64_t>(share);
                            }));
  }
  return limits;
}

}  // namespace suri::cpu
