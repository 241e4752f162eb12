#include "server/log_writer.h"

#include <fcntl.h>

#include <condition_variable>
#include <cstdio>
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

  // False if the rest was refused.
  bool write_all(std::string_view rest) {
    while (!rest.empty()) {
      const ssize_t count = write(file ? file.get() : STDERR_FILENO, rest.data(), rest.size());
      if (count < 0 && errno == EINTR) continue;
      if (count <= 0) return false;
      is_within_line = rest[count - 1] != '\n';
      rest.remove_prefix(count);
    }
    return true;
  }

  // Lines that a full disk refuses are lost. That is told once for each run of them.
  void write_lines(std::string_view lines) {
    const bool has_failed = (is_within_line && !write_all("\n")) || !write_all(lines);
    if (has_failed && !is_failing && file) std::perror(complaint.c_str());
    is_failing = has_failed;
  }

  void write_until_closed() {
    std::unique_lock lock(mutex);
    while (!is_closed || !text.empty()) {
      changed.wait(lock, [&] { return is_closed || !text.empty(); });
      const std::string lines = std::exchange(text, {});
      lock.unlock();
      write_lines(lines);
      lock.lock();
    }
    is_written = true;
    changed.notify_all();
  }

  FileDescriptor file;
  std::string complaint;
  bool is_within_line = false;
  bool is_failing = false;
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
    queue_->complaint = fmt::format("suri: warning: {}: cannot write", path);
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
