#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace suri::download {

// Told how a download goes. The counts are bytes, over all the files of a model.
class Observer {
 public:
  virtual ~Observer() = default;

  // `done` is what earlier runs left in the cache.
  virtual void start(std::string_view name, uint64_t done, uint64_t total) = 0;

  // `done` falls when a file has to start again.
  virtual void advance(uint64_t done) = 0;

  // Why nothing moves: a retry, or a wait for another program. It may come before `start`.
  virtual void note(std::string_view line) = 0;
};

// As "269.1 MB", in powers of ten like the hub's own pages.
std::string format_bytes(uint64_t bytes);

}  // namespace suri::download
