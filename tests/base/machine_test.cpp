#include "base/machine.h"

#include <gtest/gtest.h>

#include <vector>

#include "support/files.h"

namespace suri::testing {
namespace {

class Machine : public ::testing::Test {
 protected:
  // Eight hardware threads on four cores.
  Machine() {
    for (int cpu = 0; cpu < 8; ++cpu) {
      root_.write("sys/devices/system/cpu/cpu" + std::to_string(cpu) + "/topology/thread_siblings_list",
                  std::to_string(cpu % 4) + "," + std::to_string(cpu % 4 + 4) + "\n");
    }
    root_.write("proc/meminfo", "MemTotal: 16000000 kB\nMemFree: 10 kB\nMemAvailable:    8000000 kB\n");
  }

  int cores(const std::vector<int>& allowed = {0, 1, 2, 3, 4, 5, 6, 7}) const {
    return count_usable_cores(allowed, root_.path());
  }

  TempFolder root_;
};

TEST_F(Machine, CountsPhysicalCoresInTheAffinityMask) {
  EXPECT_EQ(cores(), 4);
  EXPECT_EQ(cores({0, 4, 5}), 2);
}

TEST_F(Machine, FollowsTheTightestQuotaOfItsCgroups) {
  root_.write("proc/self/cgroup", "0::/pod/app\n");
  root_.write("sys/fs/cgroup/pod/app/cpu.max", "max 100000\n");
  EXPECT_EQ(cores(), 4);
  root_.write("sys/fs/cgroup/pod/cpu.max", "150000 100000\n");
  EXPECT_EQ(cores(), 2);
}

TEST_F(Machine, ReadsTheFirstVersionOfCgroupsInAContainer) {
  root_.write("proc/self/cgroup", "5:cpuset:/docker/1\n4:cpu,cpuacct:/docker/1\n");
  root_.write("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  root_.write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(cores(), 4);
  root_.write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "50000\n");
  EXPECT_EQ(cores(), 1);
}

TEST_F(Machine, CountsThePageCacheAsFree) {
  EXPECT_EQ(available_memory(root_.path()), uint64_t{8000000} << 10);
  root_.write("proc/self/cgroup", "0::/\n");
  root_.write("sys/fs/cgroup/memory.max", "1000000\n");
  root_.write("sys/fs/cgroup/memory.stat", "anon 300000\nfile 600000\nanon_thp 5\n");
  EXPECT_EQ(available_memory(root_.path()), 700000U);
}

TEST_F(Machine, ReadsItsOwnMemoryAndTheProcessorsName) {
  root_.write("proc/self/status", "VmHWM:\t    300 kB\nVmRSS:\t    200 kB\n");
  root_.write("proc/cpuinfo", "model\t\t: 85\nmodel name\t: Abacus 9000\n");
  EXPECT_EQ(resident_memory(root_.path()), 200U << 10);
  EXPECT_EQ(peak_memory(root_.path()), 300U << 10);
  EXPECT_EQ(processor_name(root_.path()), "Abacus 9000");
}

TEST(MachineWithoutLinuxFiles, AnswersFromPosix) {
  const TempFolder empty;
  const std::vector<char> held(32 << 20, 1);
  EXPECT_EQ(count_usable_cores(std::vector{0, 1, 2}, empty.path()), 3);
  EXPECT_GT(available_memory(empty.path()), held.size());
  for (const uint64_t bytes : {resident_memory(empty.path()), peak_memory(empty.path())}) {
    EXPECT_GE(bytes, held.size());
    EXPECT_LT(bytes, 1024 * held.size());
  }
  EXPECT_NE(processor_name(empty.path()), "");
}

}  // namespace
}  // namespace suri::testing
