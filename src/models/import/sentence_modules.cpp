#include "models/import/sentence_modules.h"

#include <fmt/ranges.h>

#include <filesystem>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/json.h"
#include "formats/config_json.h"

namespace suri {
namespace {

// One name or a list in pooling_mode, or a flag for each mode, as older versions write them.
std::vector<std::string> pooling_modes(const Metadata& config) {
  if (const MetaValue* value = config.find_value("pooling_mode")) {
    if (const auto* mode = std::get_if<std::string>(value)) return {*mode};
    return *config.find_array<std::string>("pooling_mode");
  }
  constexpr std::string_view kFlag = "pooling_mode_";
  std::vector<std::string> modes;
  for (const auto& [key, value] : config.entries()) {
    if (key.starts_with(kFlag) && config.get<bool>(key)) modes.push_back(key.substr(kFlag.size()));
  }
  if (modes.empty()) modes.emplace_back("mean");
  return modes;
}

Pooling read_pooling_module(const std::string& path) {
  const std::string mode = fmt::format("{}", fmt::join(pooling_modes(read_config_json(path)), " and "));
  if (mode == "mean" || mode == "mean_tokens") return Pooling::kMean;
  if (mode == "cls" || mode == "cls_token") return Pooling::kCls;
  if (mode == "lasttoken") return Pooling::kLast;
  throw UnsupportedError("{}: pooling mode {} is not supported", path, quote(mode));
}

std::string module_field(const Json& module, const char* name, const std::string& path) {
  const auto field = module.find(name);
  if (field == module.end() || !field->is_string())
    throw FormatError("{}: a module lacks its '{}'", path, name);
  return field->get<std::string>();
}

bool file_exists(const std::string& path) {
  std::error_code error;
  return std::filesystem::exists(path, error);
}

// The Transformer module can put texts in lower case, which matters only if the tokenizer does not.
void refuse_own_lower_case(const std::string& folder) {
  const auto lowers = [](const std::string& path) {
    return file_exists(path) && read_config_json(path).get("do_lower_case", false);
  };
  const std::string path = folder + "/sentence_bert_config.json";
  if (lowers(path) && !lowers(folder + "/tokenizer_config.json")) {
    throw UnsupportedError("{}: do_lower_case is not supported with a tokenizer that keeps case", path);
  }
}

void follow_modules(const std::string& folder, const std::string& path, Model& model) {
  const Json modules = read_folder_json(path);
  if (!modules.is_array()) throw FormatError("{}: must hold a list of modules", path);
  for (const Json& module : modules) {
    const std::string type = module_field(module, "type", path);
    // The package has moved its classes between versions.
    const std::string name =
        type.starts_with("sentence_transformers.") ? type.substr(type.rfind('.') + 1) : "";
    if (name == "Transformer") {
      refuse_own_lower_case(folder);
    } else if (name == "Pooling") {
      const std::string place = module_field(module, "path", path);
      if (!place.empty() && !stays_inside_folder(place))
        throw FormatError("{}: the 'path' of a module, {}, is not inside the folder", path, quote(place));
      model.pooling = read_pooling_module(fmt::format("{}/{}/config.json", folder, place));
    } else if (name == "Normalize") {
      model.normalises = true;
    } else if (name != "Dropout") {
      throw UnsupportedError("{}: module {} is not supported", path, quote(type));
    }
  }
}

}  // namespace

void read_sentence_modules(const std::string& folder, Model& model) {
  const std::string path = folder + "/modules.json";
  if (!file_exists(path)) return;
  try {
    follow_modules(folder, path, model);
  } catch (const Error& error) {
    model.pooling.reset();
    model.pooling_refusal = error.what();
  }
}

}  // namespace suri
