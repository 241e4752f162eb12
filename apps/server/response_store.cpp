#include "server/response_store.h"

namespace suri::server {

void ResponseStore::add(Entry entry) {
  if (entry.response.size() + entry.items.size() > kMostBytes) return;
  const std::lock_guard lock(mutex_);
  entries_.push_front(std::make_shared<Entry>(std::move(entry)));
  size_t bytes = 0;
  size_t count = 0;
  entries_.remove_if([&](const auto& known) {
    bytes += known->response.size() + known->items.size();
    return ++count > kMostEntries || bytes > kMostBytes;
  });
}

std::shared_ptr<const ResponseStore::Entry> ResponseStore::find(std::string_view id) const {
  const std::lock_guard lock(mutex_);
  for (const auto& entry : entries_) {
    if (entry->id == id) return entry;
  }
  return nullptr;
}

bool ResponseStore::erase(std::string_view id) {
  const std::lock_guard lock(mutex_);
  return entries_.remove_if([&](const auto& entry) { return entry->id == id; }) > 0;
}

}  // namespace suri::server
