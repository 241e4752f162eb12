#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

namespace suri {

// It only makes Json a type of our own, so that what follows never reaches a program that links suri
// statically.
template <class T, class Enable = void>
struct JsonSerializer : nlohmann::adl_serializer<T, Enable> {};

using Json = nlohmann::basic_json<nlohmann::ordered_map, std::vector, std::string, bool, int64_t, uint64_t,
                                  double, std::allocator, JsonSerializer>;

}  // namespace suri

// The library's own destructor allocates a list of all the items, and so ends the process when memory is
// short. This one recurses, as copying and printing do; kMaxJsonDepth bounds that.
template <>
inline void suri::Json::json_value::destroy(value_t t) {
  if (t == value_t::object) delete object;
  if (t == value_t::array) delete array;
  if (t == value_t::string) delete string;
  if (t == value_t::binary) delete binary;
}

namespace nlohmann {

// The library's own would copy the text within a function that may not throw.
inline bool operator==(const suri::Json& value, const char* text) {
  return value.is_string() && value.get_ref<const std::string&>() == text;
}

}  // namespace nlohmann

namespace suri {

inline constexpr int kMaxJsonDepth = 256;

// Objects keep their order. Throws with `name`, the line and the cause.
Json parse_json(std::string_view text, const std::string& name);

// With a tighter limit on the values that take long to build: strings, keys, lists and objects.
// `parts` counts those of several texts that share the limit.
Json parse_request_json(std::string_view text, const std::string& name);
Json parse_request_json(std::string_view text, const std::string& name, size_t& parts);

Json read_json_file(const std::string& path);
Json read_folder_json(const std::string& path);  // see read_folder_text

// Bytes that are not UTF-8 are replaced.
std::string dump(const Json& value);

}  // namespace suri
