#include "download/settings.h"

#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <initializer_list>

#include "base/error.h"
#include "base/text_file.h"
#include "download/ascii.h"

namespace suri::download {
namespace {

constexpr uint64_t kMaxStallSeconds = 86'400;

std::string first_set(const Environment& environment, std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (std::string value = environment(name); !value.empty()) return value;
  }
  return {};
}

bool is_switched_on(std::string_view value) {
  const std::string word = to_upper(trim(value));
  return word == "1" || word == "ON" || word == "YES" || word == "TRUE";
}

// Services often run without HOME. Empty if the account has no home either.
std::filesystem::path home_folder(const Environment& environment) {
  if (std::string home = environment("HOME"); !home.empty()) return home;
  passwd account{};
  passwd* found = nullptr;
  std::array<char, 16384> strings{};
  getpwuid_r(getuid(), &account, strings.data(), strings.size(), &found);
  return found != nullptr ? found->pw_dir : "";
}

// The folder or file that the first of some variables names, or else `name` under `parent`, if there is one.
std::filesystem::path path_from(const Environment& environment, std::initializer_list<const char*> variables,
                                const std::filesystem::path& parent, std::string_view name) {
  const std::string value = first_set(environment, variables);
  // No shell has expanded a value that comes from a container's or a service's settings.
  if (value.starts_with("~/")) return home_folder(environment) / value.substr(2);
  if (!value.empty()) return value;
  return parent.empty() ? parent : parent / name;
}

}  // namespace

std::string process_environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

HubSettings settings_from(const Environment& environment) {
  HubSettings settings;
  const auto caches = path_from(environment, {"XDG_CACHE_HOME"}, home_folder(environment), ".cache");
  const auto home = path_from(environment, {"HF_HOME"}, caches, "huggingface");
  settings.cache = path_from(environment, {"HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"}, home, "hub");
  if (settings.cache.empty()) throw ArgumentError("there is no home folder for downloads; set HF_HOME");

  if (!is_switched_on(environment("HF_HUB_DISABLE_IMPLICIT_TOKEN"))) {
    settings.token = first_set(environment, {"HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"});
    settings.token_file = path_from(environment, {"HF_TOKEN_PATH"}, home, "token");
  }
  if (const std::string endpoint = environment("HF_ENDPOINT"); !endpoint.empty()) {
    if (!endpoint.starts_with("https://") && !endpoint.starts_with("http://")) {
      throw ArgumentError("HF_ENDPOINT: {} does not start with https:// or http://", quote(endpoint));
    }
    settings.endpoint = endpoint.substr(0, endpoint.find_last_not_of('/') + 1);
  }
  settings.offline = is_switched_on(environment("HF_HUB_OFFLINE"));
  settings.ca_file = first_set(environment, {"SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE"});
  settings.ca_folder = environment("SSL_CERT_DIR");
  if (const std::string timeout = environment("HF_HUB_DOWNLOAD_TIMEOUT"); !timeout.empty()) {
    const uint64_t seconds = parse_count(trim(timeout)).value_or(0);
    if (seconds == 0) {
      throw ArgumentError("HF_HUB_DOWNLOAD_TIMEOUT: {} is not a whole number of seconds above 0",
                          quote(timeout));
    }
    settings.stall_timeout = std::chrono::seconds(std::min(seconds, kMaxStallSeconds));
  }
  return settings;
}

std::string access_token(const HubSettings& settings) {
  std::error_code ignored;
  const bool from_file = settings.token.empty() && std::filesystem::exists(settings.token_file, ignored);
  std::string token(trim(from_file ? read_text_file(settings.token_file) : settings.token));
  // A line break would end the header early. The message must not show the secret.
  if (!std::ranges::all_of(token, [](char c) { return c > ' ' && c <= '~'; })) {
    throw ArgumentError("{}: the token has a space, a line break or a character outside ASCII",
                        from_file ? settings.token_file.string() : "HF_TOKEN or --hf-token");
  }
  return token;
}

}  // namespace suri::download
