// The engine logs from threads that cannot enter Ruby, so its warnings wait here to be fetched.
#include "native.h"

enum { kLines = 32, kLineSize = 1024 };

// A ring with one writer at a time, by the C API's promise, and one reader at a time, by the GVL.
static char lines[kLines][kLineSize];
static atomic_size_t written, fetched;

static void keep_warning(suri_log_level level, const char* line, void* data) {
  (void)data;
  if (level < SURI_LOG_WARNING || written - fetched == kLines) return;
  snprintf(lines[written % kLines], kLineSize, "%s", line);
  ++written;
}

static VALUE next_warning(VALUE self) {
  (void)self;
  if (fetched == written) return Qnil;
  const VALUE line = rb_utf8_str_new_cstr(lines[fetched % kLines]);
  ++fetched;
  return line;
}

void define_log(void) {
  suri_set_log_callback(keep_warning, NULL);
  rb_define_singleton_method(native_module, "next_warning", next_warning, 0);
}
