#include "base/log.h"

#include <mutex>
#include <new>
#include <utility>

namespace suri {
namespace {

struct Logger {
  std::mutex mutex;
  LogSink sink;
};

Logger& logger() {
  static Logger instance;
  return instance;
}

}  // namespace

void set_log_sink(LogSink sink) {
  const std::lock_guard lock(logger().mutex);
  logger().sink = std::move(sink);
}

void log(LogLevel level, std::string_view line) {
  const std::lock_guard lock(logger().mutex);
  try {
    if (logger().sink) logger().sink(level, line);
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): a lost line must not fail the work
  }
}

}  // namespace suri
