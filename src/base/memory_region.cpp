#include "base/memory_region.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>

#include "base/error.h"
#include "base/log.h"
#include "base/types.h"

#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(address, size) (void(address), void(size))
#define ASAN_UNPOISON_MEMORY_REGION ASAN_POISON_MEMORY_REGION
#endif

namespace suri {
namespace {

// What a mapping has past its end. AddressSanitizer watches that only if told to.
size_t slack_after(size_t bytes) { return round_up(bytes, size_t{4096}) - bytes; }

}  // namespace

MemoryRegion::MemoryRegion(size_t bytes, std::string_view purpose) : size_(bytes) {
  if (bytes == 0) return;
  void* address =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (address == MAP_FAILED) {
    throw LimitError("cannot reserve {} MiB for {}: {}", divide_up(bytes, 1 << 20), purpose,
                     last_system_error());
  }
  data_ = static_cast<std::byte*>(address);
  ASAN_POISON_MEMORY_REGION(data_ + size_, slack_after(size_));
#ifdef MADV_HUGEPAGE
  madvise(data_, size_, MADV_HUGEPAGE);
#endif
}

MemoryRegion::~MemoryRegion() {
  if (data_ == nullptr) return;
  ASAN_UNPOISON_MEMORY_REGION(data_ + size_, slack_after(size_));
  munmap(data_, size_);
}

void MemoryRegion::interleave() const {
#ifdef SYS_mbind
  constexpr int kInterleave = 3;    // MPOL_INTERLEAVE
  constexpr int kAllowedNodes = 4;  // MPOL_F_MEMS_ALLOWED
  std::array<uint64_t, 16> nodes{};
  constexpr size_t kBits = 8 * sizeof nodes;
  if (syscall(SYS_get_mempolicy, nullptr, nodes.data(), kBits, nullptr, kAllowedNodes) == 0 &&
      syscall(SYS_mbind, data_, size_, kInterleave, nodes.data(), kBits, 0) == 0) {
    return;
  }
#endif
  log(LogLevel::kWarning, "the system does not let memory be interleaved over nodes");
}

void MemoryRegion::lock() const {
  if (data_ != nullptr && mlock(data_, size_) != 0) {
    throw LimitError("cannot lock {} MiB in memory: {}; raise the limit with 'ulimit -l'",
                     divide_up(size_, 1 << 20), last_system_error());
  }
}

}  // namespace suri
