#include "models/adapters/peft_config.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/json.h"
#include "models/adapters/lora_target.h"
#include "text/time_budget.h"

namespace suri {
namespace {

constexpr size_t kMaxPeftPatterns = 4096;
constexpr size_t kBytesForEachPattern = 64;  // of the time budget, to compile it
constexpr size_t kMaxPeftParameters = 1024;

bool is_listed(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::find(names, name) != names.end();
}

// PEFT names its variants use_NAME or NAME_config, so those that it gains later are refused too.
bool changes_peft_result(const std::string& key, const Json& value) {
  if (value.empty() || value == false) return false;
  if (key == "peft_type") return value != "LORA";
  if (key == "bias") return value != "none";
  // The other ways to start change the model's own weights, which PEFT does again when it loads the adapter.
  if (key == "init_lora_weights")
    return value.is_string() &&
           !is_listed(value.get<std::string>(), {"gaussian", "orthogonal", "eva", "nora"});
  if (is_listed(key, {"use_rslora", "runtime_config", "megatron_config", "eva_config", "loftq_config",
                      "corda_config", "astra_config", "lora_ga_config"}))
    return false;
  return key.starts_with("use_") || key.ends_with("_config") ||
         is_listed(key, {"modules_to_save", "lora_bias", "alora_invocation_tokens", "layer_replication",
                         "trainable_token_indices"});
}

}  // namespace

PeftConfig::PeftConfig(const std::string& path) {
  const Json config = read_folder_json(path);
  if (!config.is_object()) throw FormatError("{}: it must be a JSON object", path);
  for (const auto& [key, value] : config.items()) {
    if (changes_peft_result(key, value))
      throw UnsupportedError("{}: {} = {} is not supported", path, quote(key),
                             quote(value.is_string() ? value.get<std::string>() : dump(value)));
  }
  const auto field = [&](const char* key, Json::value_t type, const char* what) {
    Json value = config.value(key, Json());
    if (!value.is_null() && value.type() != type) throw FormatError("{}: {} must be {}", path, key, what);
    return value;
  };
  const auto number = [&](const Json& value, const char* key) {
    if (!value.is_number() || !std::isfinite(value.get<float>()))
      throw FormatError("{}: {} must hold a number", path, key);
    return value.get<double>();
  };
  const auto read_patterned = [&](const char* key, const char* patterns_key) {
    Patterned values;
    if (config.contains(key)) values.usual = number(config[key], key);
    const Json patterns = field(patterns_key, Json::value_t::object, "an object");
    if (patterns.size() > kMaxPeftPatterns) {
      throw LimitError("{}: {} has {} patterns, over the limit of {}", path, patterns_key, patterns.size(),
                       kMaxPeftPatterns);
    }
    const TimeBudget budget(kBytesForEachPattern * patterns.size(),
                            "rank_pattern or alpha_pattern is too slow to compile");
    for (const auto& [pattern, value] : patterns.items()) {
      values.patterns.emplace_back(Regex("(?:^|[.])(?:" + pattern + ")$"), number(value, patterns_key));
      TimeBudget::note_step(kBytesForEachPattern);
    }
    return values;
  };
  ranks_ = read_patterned("r", "rank_pattern");
  alphas_ = read_patterned("lora_alpha", "alpha_pattern");
  is_stabilised_ = field("use_rslora", Json::value_t::boolean, "true or false") == true;
  for (const Json& name : field("target_parameters", Json::value_t::array, "a list of names")) {
    if (!name.is_string()) throw FormatError("{}: target_parameters must be a list of names", path);
    if (parameters_.size() == kMaxPeftParameters)
      throw LimitError("{}: target_parameters has more names than the limit of {}", path, kMaxPeftParameters);
    parameters_.push_back(name.get<std::string>());
  }
}

double PeftConfig::Patterned::of(const std::string& key) const {
  for (const auto& [pattern, value] : patterns) {
    bool matches = false;
    pattern.for_each_match(key, [&](ByteRange /*match*/) { matches = true; });
    if (matches) return value;
  }
  return usual;
}

int PeftConfig::rank(const std::string& key) const {
  const double rank = ranks_.of(key);
  if (rank < 1 || rank != std::floor(rank))
    throw FormatError("the rank of {} is {}, but must be a whole number from 1", quote(key), rank);
  if (rank > kMaxLoraRank)
    throw LimitError("the rank of {} is {}, over the limit of {}", quote(key), rank, kMaxLoraRank);
  return static_cast<int>(rank);
}

float PeftConfig::gain(const std::string& key) const {
  return static_cast<float>(alphas_.of(key) / (is_stabilised_ ? std::sqrt(rank(key)) : rank(key)));
}

// A bare name such as down_proj would fit any module, but only those that hold experts have such parameters.
std::vector<std::string> PeftConfig::parameters(const std::string& module) const {
  std::vector<std::string> names;
  for (const std::string& target : parameters_) {
    const std::string name = target.substr(target.rfind('.') + 1);
    const bool fits = fmt::format(".{}.{}", module, name).ends_with("." + target) &&
                      (name == "weight") != module.ends_with("experts");
    if (fits && std::ranges::count(names, name) == 0) names.push_back(name);
    TimeBudget::note_step(1);
  }
  // As transformers declares them.
  std::ranges::sort(names, {},
                    [](const std::string& name) { return std::pair(name.starts_with("down"), name); });
  return names;
}

}  // namespace suri
