#include "base/machine.h"

#include <fmt/format.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <fstream>
#include <optional>
#include <set>
#include <thread>
#include <vector>

#include "base/thread_pool.h"
#include "base/types.h"

#if defined(__APPLE__)
#include <sys/sysctl.h>
#elif defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#endif

namespace suri {
namespace {

// What follows `key` on the first line that starts with it; empty if there is no such file or line.
std::string system_field(const std::string& path, std::string_view key = "") {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with(key))
      return line.substr(std::min(line.find_first_not_of(" \t:", key.size()), line.size()));
  }
  return {};
}

// Nothing for "max" and "-1", which mean that there is no limit.
std::optional<uint64_t> leading_number(std::string_view text) {
  uint64_t value = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), value).ec != std::errc{}) return std::nullopt;
  return value;
}

std::optional<uint64_t> system_number(const std::string& path, std::string_view key = "") {
  return leading_number(system_field(path, key));
}

// The folders of this process's cgroups and of their ancestors, whose limits bind it too.
std::vector<std::string> cgroup_folders(const std::string& root, const std::string& controller) {
  std::vector<std::string> folders;
  std::ifstream file(root + "/proc/self/cgroup");
  for (std::string line; std::getline(file, line);) {  // id:controllers:path
    const size_t first = line.find(':');
    const size_t second = line.find(':', first + 1);
    if (second == std::string::npos) continue;
    const std::string controllers = line.substr(first + 1, second - first - 1);
    if (!controllers.empty() &&
        fmt::format(",{},", controllers).find("," + controller + ",") == std::string::npos) {
      continue;
    }
    const std::string mount = fmt::format("{}/sys/fs/cgroup/{}", root, controllers.empty() ? "" : controller);
    for (std::string path = line.substr(second + 1); path.starts_with('/'); path.resize(path.rfind('/'))) {
      folders.push_back(mount + path);
    }
    folders.push_back(mount);
  }
  return folders;
}

std::optional<uint64_t> quota_in_cores(const std::string& folder) {
  const std::string both = system_field(folder + "/cpu.max");
  const auto quota = both.empty() ? system_number(folder + "/cpu.cfs_quota_us") : leading_number(both);
  const auto period = both.empty() ? system_number(folder + "/cpu.cfs_period_us")
                                   : leading_number(both.substr(both.find(' ') + 1));
  if (!quota || !period || *period == 0) return std::nullopt;
  return divide_up(*quota, *period);
}

std::optional<uint64_t> room_in_cgroup(const std::string& folder) {
  auto limit = system_number(folder + "/memory.max");
  if (!limit) limit = system_number(folder + "/memory.limit_in_bytes");
  if (!limit) return std::nullopt;
  uint64_t used = 0;
  for (const char* key : {"anon ", "shmem ", "total_rss ", "total_shmem "}) {
    if (const auto bytes = system_number(folder + "/memory.stat", key)) used += *bytes;
  }
  return *limit - std::min(used, *limit);
}

}  // namespace

int count_usable_cores(std::span<const int> allowed_cpus, const std::string& root) {
  std::set<std::string> cores;  // each known by the list of its hardware threads
  for (const int cpu : allowed_cpus) {
    const std::string siblings =
        system_field(fmt::format("{}/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list", root, cpu));
    cores.insert(siblings.empty() ? std::to_string(cpu) : siblings);
  }
  uint64_t count = cores.size();
  for (const std::string& folder : cgroup_folders(root, "cpu")) {
    count = std::min(count, quota_in_cores(folder).value_or(count));
  }
  return static_cast<int>(std::clamp<uint64_t>(count, 1, kMaxThreads));
}

int default_thread_count() {
  std::vector<int> allowed;
#ifdef __linux__
  cpu_set_t mask;
  if (sched_getaffinity(0, sizeof mask, &mask) == 0) {
    for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
      if (CPU_ISSET(cpu, &mask)) allowed.push_back(cpu);
    }
  }
#endif
  if (allowed.empty()) {
    for (unsigned cpu = 0; cpu < std::thread::hardware_concurrency(); ++cpu)
      allowed.push_back(static_cast<int>(cpu));
  }
  return count_usable_cores(allowed, "");
}

uint64_t available_memory(const std::string& root) {
  const auto kilobytes = system_number(root + "/proc/meminfo", "MemAvailable");
  uint64_t bytes = kilobytes ? *kilobytes << 10 : sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  for (const std::string& folder : cgroup_folders(root, "memory")) {
    bytes = std::min(bytes, room_in_cgroup(folder).value_or(bytes));
  }
  if (rlimit limit{}; getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) {
    const uint64_t mapped = system_number(root + "/proc/self/status", "VmSize").value_or(0) << 10;
    const uint64_t room = limit.rlim_cur - std::min<uint64_t>(mapped, limit.rlim_cur);
    // Stacks, heaps and alignment take far more addresses than memory.
    bytes = std::min(bytes, room - std::min<uint64_t>(room / 8, 512 << 20));
  }
  return bytes;
}

uint64_t resident_memory(const std::string& root) {
  const auto kilobytes = system_number(root + "/proc/self/status", "VmRSS");
  return kilobytes ? *kilobytes << 10 : peak_memory(root);
}

// Linux's getrusage would also count what the parent held before exec.
uint64_t peak_memory(const std::string& root) {
  if (const auto kilobytes = system_number(root + "/proc/self/status", "VmHWM")) return *kilobytes << 10;
#ifdef __APPLE__
  constexpr uint64_t kUnitBytes = 1;
#else
  constexpr uint64_t kUnitBytes = 1024;
#endif
  rusage usage{};
  return getrusage(RUSAGE_SELF, &usage) == 0 ? kUnitBytes * usage.ru_maxrss : 0;
}

bool may_have_gpu() {
#if defined(__linux__) && !defined(__ANDROID__)
  const auto exists = [](const char* path) { return access(path, F_OK) == 0; };
  const auto is_set = [](const char* name) { return std::getenv(name) != nullptr; };
  return std::ranges::any_of(std::array{"/dev/dri", "/dev/nvidiactl", "/dev/nvhost-gpu", "/dev/nvgpu",
                                        "/dev/dxg", "/dev/kgsl-3d0", "/dev/mali0"},
                             exists) ||
         std::ranges::any_of(std::array{"VK_DRIVER_FILES", "VK_ICD_FILENAMES", "VK_ADD_DRIVER_FILES"},
                             is_set);
#else
  return true;
#endif
}

std::string host_name() {
  std::array<char, 257> name{};
  return gethostname(name.data(), name.size() - 1) == 0 ? name.data() : "";
}

std::string processor_name(const std::string& root) {
  std::string name = system_field(root + "/proc/cpuinfo", "model name");
  if (utsname names{}; name.empty() && uname(&names) >= 0) name = names.machine;
  return name;
}

bool has_arm_dot_product() {
#if defined(__aarch64__) && defined(__APPLE__)
  int present = 0;
  size_t size = sizeof present;
  return sysctlbyname("hw.optional.arm.FEAT_DotProd", &present, &size, nullptr, 0) == 0 && present != 0;
#elif defined(__aarch64__) && defined(__linux__)
  return (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0;
#else
  return false;
#endif
}

}  // namespace suri
