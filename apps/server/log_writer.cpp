#include "server/log_writer.h"

#include <fcntl.h>

#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>

#include "base/error.h"
#include "base/file_descriptor.h"
#include "base/log.h"

namespace suri::server {

struct LogWriter::Queue {
  static constexpr size_t kMostBytes = size_t{1} << 20;

  void add(LogLevel level, std::string_view line) {
    const std::lock_guard lock(mutex);
    if (text.size() < kMostBytes)
      text += fmt::format("suri: {}{}\n", level == LogLevel::kWarning ? "warning: " : "", line);
    changed.notify_all();
  }

  void write_until_closed() {
    std::unique_lock lock(mutex);
    while (!is_closed || !text.empty()) {
      changed.wait(lock, [&] { return is_closed || !text.empty(); });
      const std::string lines = std::exchange(text, {});
      lock.unlock();
      for (std::string_view rest = lines; !rest.empty();) {
        const ssize_t count = write(file ? file.get() : STDERR_FILENO, rest.data(), rest.size());
        if (count < 0 && errno != EINTR) break;
        rest.remove_prefix(std::max<ssize_t>(count, 0));
      }
      lock.lock();
    }
    is_written = true;
    changed.notify_all();
  }

  FileDescriptor file;
  std::mutex mutex;
  std::condition_variable changed;
  std::string text;
  bool is_closed = false;
  bool is_written = false;
};

LogWriter::LogWriter(const std::string& path, Detail detail) : queue_(std::make_shared<Queue>()) {
  if (!path.empty()) {
    queue_->file = FileDescriptor(open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
    if (!queue_->file) throw IoError("{}: cannot write: {}", path, last_system_error());
  }
  std::thread(&Queue::write_until_closed, queue_).detach();
  set_log_sink([queue = queue_, detail](LogLevel level, std::string_view line) {
    if (detail == Detail::kBodies || (detail == Detail::kUsual && level != LogLevel::kDebug))
      queue->add(level, line);
  });
}

LogWriter::~LogWriter() {
  set_log_sink(nullptr);
  std::unique_lock lock(queue_->mutex);
  queue_->is_closed = true;
  queue_->changed.notify_all();
  queue_->changed.wait_for(lock, std::chrono::seconds(1), [&] { return queue_->is_written; });
}

}  // namespace suri::server
