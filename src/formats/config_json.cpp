#include "formats/config_json.h"

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>
#include <set>
#include <utility>

#include "base/error.h"
#include "base/json.h"
#include "base/text_file.h"
#include "formats/file_limits.h"

namespace suri {
namespace {

// transformers writes these bare, which is not JSON, or as {"__float__": "NaN"}.
constexpr std::pair<std::string_view, double> kSpecialFloats[] = {
    {"NaN", std::numeric_limits<double>::quiet_NaN()},
    {"Infinity", std::numeric_limits<double>::infinity()},
    {"-Infinity", -std::numeric_limits<double>::infinity()}};

std::string wrap_special_floats(std::string_view text) {
  std::string result;
  bool in_string = false;
  while (!text.empty()) {
    const auto* special = std::ranges::find_if(
        kSpecialFloats, [&](const auto& entry) { return !in_string && text.starts_with(entry.first); });
    if (special != std::end(kSpecialFloats)) {
      result += fmt::format(R"({{"__float__":"{}"}})", special->first);
      text.remove_prefix(special->first.size());
      continue;
    }
    const std::string_view next = text.substr(0, in_string && text[0] == '\\' ? 2 : 1);
    in_string ^= next == "\"";
    result += next;
    text.remove_prefix(next.size());
  }
  return result;
}

std::optional<double> json_real(const Json& value) {
  if (value.is_number()) return value.get<double>();
  if (const auto tag = value.find("__float__"); tag != value.end() && tag->is_string()) {
    for (const auto& [name, number] : kSpecialFloats) {
      if (tag->get_ref<const std::string&>() == name) return number;
    }
  }
  return std::nullopt;
}

std::optional<int64_t> json_integer(const Json& value) {
  if (value.is_boolean()) return value.get<bool>();
  if (!value.is_number_integer()) return std::nullopt;
  if (value.is_number_unsigned() && !std::in_range<int64_t>(value.get<uint64_t>())) return std::nullopt;
  return value.get<int64_t>();
}

std::optional<std::string> json_string(const Json& value) {
  return value.is_string() ? std::optional(value.get<std::string>()) : std::nullopt;
}

// A value that `read` accepts, or a list of only such values.
template <class T>
std::optional<MetaValue> one_or_many(const Json& value, std::optional<T> (*read)(const Json&)) {
  if (!value.is_array()) return read(value);
  std::vector<T> items;
  for (const Json& item : value) {
    std::optional<T> next = read(item);
    if (!next) return std::nullopt;
    items.push_back(std::move(*next));
  }
  return items;
}

std::optional<MetaValue> leaf_value(const Json& value) {
  if (value.is_boolean()) return value.get<bool>();
  if (auto integers = one_or_many(value, json_integer)) return integers;
  if (auto reals = one_or_many(value, json_real)) return reals;
  return one_or_many(value, json_string);
}

void flatten(const Json& parent, const std::string& prefix, Metadata& metadata, uint64_t& key_bytes) {
  for (const auto& item : parent.items()) {
    std::string key = prefix + item.key();
    if ((key_bytes += key.size()) > kMaxConfigKeyBytes) {
      throw LimitError("{}: the keys add up to over the limit of {} MiB", metadata.source(),
                       kMaxConfigKeyBytes >> 20);
    }
    if (auto value = leaf_value(item.value())) {
      metadata.set(std::move(key), std::move(*value));
    } else if (item.value().is_structured()) {
      flatten(item.value(), key + ".", metadata, key_bytes);
    } else if (item.value().is_null()) {
      metadata.note_null(std::move(key));
    }
  }
}

}  // namespace

bool stays_inside_folder(const std::string& name) {
  return !name.empty() && !name.starts_with('/') && ("/" + name + "/").find("/../") == std::string::npos &&
         std::ranges::none_of(name, [](unsigned char byte) { return byte < ' '; });
}

Metadata read_config_json(const std::string& path) {
  const Json root = parse_json(wrap_special_floats(read_folder_text(path)), path);
  if (!root.is_object())
    throw FormatError("{}: must hold a JSON object, but holds a JSON {}", path, root.type_name());
  Metadata metadata(path);
  uint64_t key_bytes = 0;
  flatten(root, "", metadata, key_bytes);
  return metadata;
}

WeightIndex read_weight_index(const std::string& path) {
  const Json root = read_folder_json(path);
  const auto map = root.find("weight_map");
  if (map == root.end() || !map->is_object() || map->empty()) {
    throw FormatError("{}: 'weight_map' must be an object that names each tensor's file", path);
  }
  WeightIndex index;
  std::set<std::string> shards;
  for (const auto& [tensor, value] : map->get_ref<const Json::object_t&>()) {
    const std::optional<std::string> shard = json_string(value);
    if (!shard) throw FormatError("{}: the file of tensor {} must be a string", path, quote(tensor));
    if (!stays_inside_folder(*shard)) {
      throw FormatError("{}: tensor {} is in {}, which is not a file inside the folder", path, quote(tensor),
                        quote(*shard));
    }
    shards.insert(*shard);
    index.tensors.push_back(tensor);
  }
  index.shards.assign(shards.begin(), shards.end());
  return index;
}

}  // namespace suri
