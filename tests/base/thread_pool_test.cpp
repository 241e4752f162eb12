#include "base/thread_pool.h"

#include <chrono>

#include "support/errors.h"

namespace suri::testing {
namespace {

TEST(ThreadPool, RunsEveryTaskOnceWhateverTheCounts) {
  for (const int threads : {1, 2, 3, 16}) {
    ThreadPool pool(threads);
    for (int round = 0; round < 600; ++round) {
      std::vector<int> runs(round % 50);
      std::vector<int> by_thread(threads);
      pool.for_each(round % 50, [&](int task, int thread) {
        ++runs[task];
        ++by_thread.at(thread);
      });
      ASSERT_THAT(runs, ::testing::Each(1));
    }
  }
}

TEST(ThreadPool, OthersTakeOverFromAThreadThatIsHeldUp) {
  ThreadPool pool(2);
  std::this_thread::sleep_for(std::chrono::milliseconds(5));  // the worker falls asleep
  std::atomic<int> done = 0;
  pool.for_each(100, [&](int task, int /*thread*/) {
    while (task == 0 && done < 99) std::this_thread::yield();
    ++done;
  });
  EXPECT_EQ(done, 100);
}

TEST(ThreadPool, PassesOnAnErrorAndStaysUsable) {
  ThreadPool pool(3);
  const auto fail_once = [](int task, int /*thread*/) {
    if (task == 17) throw IoError("task {}", task);
  };
  EXPECT_EQ(error_of<IoError>([&] { pool.for_each(20, fail_once); }), "task 17");
  std::atomic<int> sum = 0;
  pool.for_each(20, [&](int task, int /*thread*/) { sum += task; });
  EXPECT_EQ(sum, 190);
}

TEST(ThreadPool, RefusesAnAbsurdSize) {
  EXPECT_THAT(error_of<ArgumentError>([] { const ThreadPool pool(100000); }), Mentions("100000", "1024"));
}

}  // namespace
}  // namespace suri::testing
