/* Preloaded, it numbers the calls that change anything inside FAULTS_FOLDER, and lists them in FAULTS_TRACE.
 * Call FAULTS_AT finds the disk full, or with FAULTS_KILL is killed; a write first gets half way. With
 * FAULTS_NO_TMPFILE, the file system has no files without a name. */
#define _GNU_SOURCE
#undef _FORTIFY_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define REAL(function) ((__typeof__(&function))dlsym(RTLD_NEXT, #function))

static _Atomic int calls;
static _Thread_local int is_half_written;

static int is_chosen(const char* call, const char* path) {
  const char* folder = getenv("FAULTS_FOLDER");
  if (strncmp(path, folder, strlen(folder)) != 0) return 0;
  const int trace = REAL(open)(getenv("FAULTS_TRACE"), O_WRONLY | O_APPEND | O_CREAT, 0600);
  dprintf(trace, "%s\n", call);
  REAL(close)(trace);
  return calls++ == atoi(getenv("FAULTS_AT"));
}

static int is_chosen_file(const char* call, int file) {
  char link[64], path[PATH_MAX] = "";
  snprintf(link, sizeof link, "/proc/self/fd/%d", file);
  return (fcntl(file, F_GETFL) & O_ACCMODE) != O_RDONLY && readlink(link, path, sizeof path - 1) > 0 &&
         is_chosen(call, path);
}

static int strike(void) {
  if (getenv("FAULTS_KILL")) raise(SIGKILL);
  is_half_written = 0;
  errno = ENOSPC;
  return -1;
}

int open(const char* path, int flags, ...) {
  const int is_nameless = (flags & O_TMPFILE) == O_TMPFILE;
  va_list rest;
  va_start(rest, flags);
  const int mode = is_nameless || (flags & O_CREAT) ? va_arg(rest, int) : 0;
  va_end(rest);
  if (is_nameless && getenv("FAULTS_NO_TMPFILE")) return errno = EOPNOTSUPP, -1;
  return (flags & O_CREAT) && is_chosen("create", path) ? strike() : REAL(open)(path, flags, mode);
}

ssize_t write(int file, const void* bytes, size_t size) {
  if (is_half_written) return strike();
  is_half_written = is_chosen_file("write", file);
  return REAL(write)(file, bytes, size >> is_half_written);
}

ssize_t pwrite(int file, const void* bytes, size_t size, off_t offset) {
  if (is_half_written) return strike();
  is_half_written = is_chosen_file("write", file);
  return REAL(pwrite)(file, bytes, size >> is_half_written, offset);
}

int fsync(int file) { return is_chosen_file("fsync", file) ? strike() : REAL(fsync)(file); }

int close(int file) {
  const int fails = is_chosen_file("close", file);
  const int status = REAL(close)(file);
  return fails ? strike() : status;
}

int linkat(int from_folder, const char* from, int to_folder, const char* to, int flags) {
  return is_chosen("link", to) ? strike() : REAL(linkat)(from_folder, from, to_folder, to, flags);
}

int symlink(const char* from, const char* to) {
  return is_chosen("symlink", to) ? strike() : REAL(symlink)(from, to);
}

int rename(const char* from, const char* to) {
  return is_chosen("rename", to) ? strike() : REAL(rename)(from, to);
}
