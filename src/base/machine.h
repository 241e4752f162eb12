#pragma once

#include <cstdint>
#include <span>
#include <string>

// What this process may use. `root` is the folder that holds proc/ and sys/; tests pass their own. Where
// Linux's files are missing, the answers come from POSIX.
namespace suri {

// The physical cores in the affinity mask, and no more than the cgroup's quota.
int default_thread_count();
int count_usable_cores(std::span<const int> allowed_cpus, const std::string& root);

// Bytes that can still be used without swapping, counting the page cache as free, within the limits of
// the cgroup and of the address space.
uint64_t available_memory(const std::string& root = "");

// The memory that this process holds, and the most that it has held. POSIX knows only the latter.
uint64_t resident_memory(const std::string& root = "");
uint64_t peak_memory(const std::string& root = "");

// Its model, or else its architecture, such as "aarch64".
std::string processor_name(const std::string& root = "");
bool has_arm_dot_product();

std::string host_name();

// False if the system surely has no GPU, which is quick to tell, unless a variable names a Vulkan driver.
bool may_have_gpu();

}  // namespace suri
