#include "cli/listen_flags.h"

#include <algorithm>

#include "base/range.h"
#include "base/text_file.h"

namespace suri::cli {
namespace {

std::vector<std::string> split_lists(const std::vector<std::string>& lists) {
  std::vector<std::string> items;
  for (const std::string& list : lists) std::ranges::move(split_list(list), std::back_inserter(items));
  return items;
}

}  // namespace

ListenFlags::ListenFlags(Flags& flags) {
  flags.section("Listening");
  flags.add("--host", http_.host, "ADDRESS",
            "0.0.0.0 for all, or a path that ends in .sock (default: 127.0.0.1)");
  flags.add("--port", http_.port, "N", "0 takes any that is free (default: 8080)");
  flags.add_switch("--reuse-port", http_.shares_port, "let other processes listen on the same port");
  flags.add("--api-prefix", router_.prefix, "PATH", "serve everything under this path");
  flags.add_switch("--ui,--webui", router_.shows_page, "serve the chat page (default)");
  flags.add_switch("--no-ui,--no-webui", router_.shows_page, "do not", false);
  flags.section("Access");
  flags.add("--api-key", router_.guard.keys, "KEYS", "ask for one of these, which commas part (repeatable)");
  flags.add("--api-key-file", key_files_, "FILE", "the same from a file with one on each line (repeatable)");
  flags.add("--allow-origin", router_.guard.origins, "ORIGINS",
            "other web pages that may call, or * (repeatable)");
  flags.add("--allow-host", router_.guard.hosts, "NAMES",
            "further names of a server on loopback, or * (repeatable)");
  flags.section("Limits");
  flags.add("--max-body", body_mib_, "MIB",
            "of one request (default: 64, or 128 if the model reads pictures)");
  flags.add("--max-queue", http_.most_requests, "N", "requests that wait or run (default: 1024)");
  flags.add("-to,--timeout", timeout_, "SECONDS",
            "for a client to be idle, to send a body, or to read on (default: 600)");
  flags.add("--drain-timeout", drain_time_, "SECONDS", "for requests to end after SIGTERM (default: 120)");
  flags.add("--threads-http", workers_, "N", "threads that parse requests (default: 4)");
}

server::HttpOptions ListenFlags::http_options() const {
  if (http_.host.empty()) throw ArgumentError("--host is empty");
  check_range("--port", http_.port, 0, 65535);
  check_range("--max-body", body_mib_.value_or(1), 1, 4096);
  check_range("--max-queue", http_.most_requests, 1);
  check_range("--timeout", timeout_, 1);
  check_range("--drain-timeout", drain_time_, 0);
  check_range("--threads-http", workers_, -1, 1024);
  server::HttpOptions options = http_;
  if (workers_ > 0) options.workers = workers_;
  if (body_mib_) options.most_body_bytes = static_cast<size_t>(*body_mib_) << 20;
  options.timeout = std::chrono::seconds(timeout_);
  options.drain_time = std::chrono::seconds(drain_time_);
  return options;
}

// An empty key, as from a variable that is not set, must not leave the server open.
server::RouterOptions ListenFlags::router_options() const {
  server::RouterOptions options = router_;
  server::GuardOptions& guard = options.guard;
  guard = {split_lists(guard.keys), split_lists(guard.origins), split_lists(guard.hosts)};
  if (guard.keys.empty() && !router_.guard.keys.empty()) throw ArgumentError("--api-key is empty");
  for (const std::string& path : key_files_) {
    std::vector<std::string> keys = split_list(read_text_file(path), '\n');
    std::erase_if(keys, [](const std::string& line) { return line.starts_with('#'); });
    if (keys.empty()) throw FormatError("{}: the file has no key", path);
    std::ranges::move(keys, std::back_inserter(guard.keys));
  }
  std::string& prefix = options.prefix;
  if (prefix.ends_with('/')) prefix.pop_back();
  if (!prefix.empty() && (prefix[0] != '/' || std::ranges::any_of(prefix, [](int8_t byte) {
                            return byte <= ' ' || byte == '?';
                          })))
    throw ArgumentError("--api-prefix: expected a path such as /llm, not {}", quote(prefix));
  return options;
}

}  // namespace suri::cli
