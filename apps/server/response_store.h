#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <string>

namespace suri::server {

// The latest results of /v1/responses, in memory, for `previous_response_id`. Any thread may call it.
class ResponseStore {
 public:
  static constexpr size_t kMostBytes = size_t{64} << 20;
  static constexpr size_t kMostEntries = 1024;

  // As JSON text, which is the smallest form.
  struct Entry {
    std::string id;
    std::string response;
    std::string items;  // the whole conversation, with this response's output
  };

  void add(Entry entry);  // unless it is too large alone
  std::shared_ptr<const Entry> find(std::string_view id) const;
  bool erase(std::string_view id);

 private:
  mutable std::mutex mutex_;
  std::list<std::shared_ptr<const Entry>> entries_;  // the newest first
};

}  // namespace suri::server
