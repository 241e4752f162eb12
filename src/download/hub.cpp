#include "download/hub.h"

#include <algorithm>
#include <thread>
#include <utility>

#include "download/url.h"

namespace suri::download {
namespace {

// Makes `blob` end where the response's body begins.
void line_up(PartialBlob& blob, const HttpResponse& response) {
  // Checked first, so that a login page in place of the file does not cost what is already here.
  if (response.status == 200 && response.length && *response.length != blob.file().size) {
    throw IoError("{} sends {} bytes for a file of {}", response.origin, *response.length, blob.file().size);
  }
  if (response.offset == blob.size()) return;
  blob.clear();
  if (response.offset != 0) throw TransientError("{} sent the wrong part of the file", response.origin);
}

}  // namespace

Hub::Hub(const HubSettings& settings, std::string repository, Observer& observer)
    : endpoint_(settings.endpoint),
      repository_(std::move(repository)),
      observer_(observer),
      http_(settings) {}

std::string Hub::latest_commit() {
  const std::string url = fmt::format("{}/api/models/{}/revision/main", endpoint_, repository_);
  return parse_revision(read_page(url, kMaxListingBytes).text, repository_ + ": the hub's answer");
}

Listing Hub::list(const std::string& commit) {
  std::string url = fmt::format("{}/api/models/{}/tree/{}?recursive=true", endpoint_, repository_, commit);
  Listing listing;
  size_t bytes_left = kMaxListingBytes;
  for (int pages = 0; !url.empty(); ++pages) {
    if (pages == kMaxListingPages) {
      throw LimitError("{}: the list of files has more than the limit of {} pages", repository_,
                       kMaxListingPages);
    }
    Page page = read_page(url, bytes_left);
    if (!add_tree_page(listing, page.text, repository_ + ": the hub's list of files")) {
      throw IoError("{}: {}", repository_, gated_advice());
    }
    bytes_left -= page.text.size();
    url = std::move(page.next);
  }
  return listing;
}

void Hub::download(const std::string& commit, const std::string& path, PartialBlob& blob,
                   const std::function<void()>& on_progress) {
  const uint64_t size = blob.file().size;
  HttpRequest request{
      .url = fmt::format("{}/{}/resolve/{}/{}", endpoint_, repository_, commit, escape_path(path))};
  request.on_start = [&](const HttpResponse& response) { line_up(blob, response); };
  request.on_data = [&](std::string_view bytes) {
    if (bytes.size() > size - blob.size())
      throw IoError("the server sends more than the file's {} bytes", size);
    blob.append(bytes);
    on_progress();
  };
  const auto attempt = [&] {
    if (blob.size() == size) return;
    request.offset = blob.size();
    const HttpResponse response = http_.get(request);
    if (response.status == 416 && request.offset > 0) {
      blob.clear();
      throw TransientError("{} cannot resume the file", response.origin);
    }
    if (!response.ok()) refuse(response);
    if (blob.size() < size)
      throw TransientError("{} sent only {} of {} bytes", response.origin, blob.size(), size);
  };
  retry(fmt::format("{}: {}", repository_, quote(path)), attempt, [&] { return blob.size(); });
}

Hub::Page Hub::read_page(const std::string& url, size_t max_bytes) {
  Page page;
  const auto append = [&](std::string_view bytes) {
    if (bytes.size() > max_bytes - page.text.size()) {
      throw LimitError("{}: the hub's answer is longer than the limit of {} bytes", repository_,
                       kMaxListingBytes);
    }
    page.text += bytes;
  };
  const auto attempt = [&] {
    page.text.clear();
    const HttpResponse response = http_.get({.url = url, .on_data = append});
    if (!response.ok()) refuse(response);
    page.next = response.next_page;
  };
  retry(repository_, attempt, [] { return uint64_t{0}; });
  return page;
}

void Hub::retry(const std::string& subject, const std::function<void()>& attempt,
                const std::function<uint64_t()>& progress) {
  // Only a new record counts as progress: a server that cannot resume sends the same start every time.
  uint64_t record = progress();
  for (int retries = 0;; ++retries) {
    try {
      attempt();
      return;
    } catch (const TransientError& error) {
      if (progress() >= record + kLeastProgressBytes) {
        record = progress();
        retries = 0;
      }
      if (retries == kMaxRetries)
        throw IoError("{}: {}; gave up after {} retries", subject, error.what(), retries);
      std::chrono::milliseconds delay = kFirstRetryDelay * (1 << retries);
      if (error.retry_after) delay = std::min(*error.retry_after, kMaxRetryDelay);
      observer_.note(fmt::format("{}: {}; trying again in {} s", subject, error.what(),
                                 std::chrono::duration<double>(delay).count()));
      std::this_thread::sleep_for(delay);
    } catch (const IoError& error) {
      throw IoError("{}: {}", subject, error.what());
    }
  }
}

void Hub::refuse(const HttpResponse& response) const {
  if (response.error_code == "GatedRepo") throw IoError("{}", gated_advice());
  std::string_view advice = "that is not an answer that the hub gives; check HF_ENDPOINT";
  if (response.status == 401) {
    // The hub does not tell a private repository from one that does not exist.
    advice = http_.has_token() ? "the token is not valid, or the name is wrong"
                               : "the name is wrong, or the repository is private and needs HF_TOKEN";
  } else if (response.status == 403) {
    advice = http_.has_token() ? "the token may not read it" : "access is denied; it may need HF_TOKEN";
  } else if (response.status == 404) {
    advice = "not found; check the name, and for a private repository HF_TOKEN";
  }
  throw IoError("{} answered with status {}: {}", response.origin, response.status, advice);
}

std::string Hub::gated_advice() const {
  return fmt::format("the repository is gated; accept its terms on its page on the hub, and {}",
                     http_.has_token() ? "use a token of that account which may read it" : "set HF_TOKEN");
}

}  // namespace suri::download
