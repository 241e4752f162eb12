#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <string>

namespace suri::download {

struct HubSettings {
  std::string endpoint = "https://huggingface.co";  // without a closing slash
  std::filesystem::path cache;
  std::string token;
  std::filesystem::path token_file;  // read if `token` is empty and the network is needed
  bool offline = false;
  std::string ca_file;  // empty for the system's certificates
  std::string ca_folder;
  std::chrono::seconds stall_timeout{30};  // a connection that makes no progress for so long counts as cut
};

// A variable's value, or "" if it is not set.
using Environment = std::function<std::string(const char* name)>;

std::string process_environment(const char* name);

// From the variables that huggingface_hub reads, so that both use one cache and one login.
HubSettings settings_from(const Environment& environment);

// The token to send, or "".
std::string access_token(const HubSettings& settings);

}  // namespace suri::download
