/* Makes allocations and mappings fail, on every thread. Operator new and Asio both end up here. Link it in,
 * or preload it and steer it through the file that FAULTS_SHORTAGE names. */
#define _GNU_SOURCE
#include "failing_memory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

void* __libc_malloc(size_t size);
void* __libc_memalign(size_t alignment, size_t size);

static struct Shortage own;
struct Shortage* shortage = &own;

__attribute__((constructor)) static void share_shortage(void) {
  const char* path = getenv("FAULTS_SHORTAGE");
  if (path) shortage = mmap(NULL, sizeof own, PROT_READ | PROT_WRITE, MAP_SHARED, open(path, O_RDWR), 0);
}

static int is_refused(void) {
  const int64_t number = shortage->asked++;
  if (number < shortage->first || number >= shortage->end) return 0;
  ++shortage->refused;
  errno = ENOMEM;
  return 1;
}

void* malloc(size_t size) { return is_refused() ? NULL : __libc_malloc(size); }

void* aligned_alloc(size_t alignment, size_t size) {
  return is_refused() ? NULL : __libc_memalign(alignment, size);
}

int posix_memalign(void** memory, size_t alignment, size_t size) {
  return (*memory = aligned_alloc(alignment, size)) ? 0 : ENOMEM;
}

void* mmap(void* address, size_t size, int protection, int flags, int file, off_t offset) {
  return is_refused() ? MAP_FAILED : (void*)syscall(SYS_mmap, address, size, protection, flags, file, offset);
}
