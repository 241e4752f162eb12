#pragma once

#include <memory>
#include <string>

namespace suri::server {

// While one lives, the log goes to standard error, or to a file, from a thread of its own. If nobody reads
// it, lines are dropped and the server goes on.
class LogWriter {
 public:
  enum class Detail { kNothing, kUsual, kBodies };

  // Appends to `path`, unless it is empty.
  LogWriter(const std::string& path, Detail detail);
  LogWriter(const LogWriter&) = delete;
  LogWriter& operator=(const LogWriter&) = delete;
  ~LogWriter();

 private:
  struct Queue;
  std::shared_ptr<Queue> queue_;
};

}  // namespace suri::server
