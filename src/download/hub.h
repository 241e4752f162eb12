#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <string>

#include "download/http.h"
#include "download/listing.h"
#include "download/observer.h"
#include "download/partial_blob.h"

namespace suri::download {

inline constexpr int kMaxRetries = 6;                              // in a row, with no progress between them
inline constexpr std::chrono::milliseconds kFirstRetryDelay{500};  // doubles each time
inline constexpr std::chrono::seconds kMaxRetryDelay{300};
inline constexpr int kMaxListingPages = 1000;
inline constexpr size_t kMaxListingBytes = size_t{256} << 20;

// One repository on the hub. Retries whatever may pass, and explains refusals.
class Hub {
 public:
  Hub(const HubSettings& settings, std::string repository, Observer& observer);

  // The newest commit of the main branch.
  std::string latest_commit();

  Listing list(const std::string& commit);

  // Fills `blob` from where it stands to its end. Calls `on_progress` whenever its size changes.
  void download(const std::string& commit, const std::string& path, PartialBlob& blob,
                const std::function<void()>& on_progress);

 private:
  struct Page {
    std::string text;
    std::string next;
  };

  Page read_page(const std::string& url, size_t max_bytes);

  // `progress` measures how far the attempts have come.
  void retry(const std::string& subject, const std::function<void()>& attempt,
             const std::function<uint64_t()>& progress);

  [[noreturn]] void refuse(const HttpResponse& response) const;
  std::string gated_advice() const;

  std::string endpoint_;
  std::string repository_;
  Observer& observer_;
  HttpClient http_;
};

}  // namespace suri::download
