#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

namespace suri {

// Only declared here, to keep this header light: sources that use one include <nlohmann/json.hpp>.
using Json = nlohmann::ordered_json;

inline constexpr int kMaxJsonDepth = 256;

// Objects keep their order. Throws with `name`, the line and the cause.
Json parse_json(std::string_view text, const std::string& name);

Json read_json_file(const std::string& path);

// Bytes that are not UTF-8 are replaced.
std::string dump(const Json& value);

}  // namespace suri
