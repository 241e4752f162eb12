#include "sampling/options.h"

#include <algorithm>
#include <cmath>

#include "base/range.h"
#include "formats/checkpoint.h"
#include "sampling/recommended_keys.h"

namespace suri {
namespace {

struct SamplerName {
  SamplerKind kind;
  char letter;
  std::string_view names;  // each between spaces; the first is the usual one
};

constexpr SamplerName kSamplerNames[] = {{SamplerKind::kPenalties, 'e', " penalties "},
                                         {SamplerKind::kDry, 'd', " dry "},
                                         {SamplerKind::kTopNSigma, 's', " top_n_sigma "},
                                         {SamplerKind::kTopK, 'k', " top_k "},
                                         {SamplerKind::kTailFree, 'f', " tfs_z tfs "},
                                         {SamplerKind::kTypical, 'y', " typ_p typical_p typical typ "},
                                         {SamplerKind::kTopP, 'p', " top_p nucleus "},
                                         {SamplerKind::kMinP, 'm', " min_p "},
                                         {SamplerKind::kXtc, 'x', " xtc "},
                                         {SamplerKind::kTemperature, 't', " temperature temp "},
                                         {SamplerKind::kGreedy, 'g', " greedy "},
                                         {SamplerKind::kInfill, 'i', " infill "}};

template <class Matches>
void add_sampler(std::vector<SamplerKind>& samplers, std::string_view given, Matches matches) {
  if (samplers.size() == kMaxSamplers)
    throw ArgumentError("samplers: there are more than the limit of {}", kMaxSamplers);
  if (const auto* found = std::ranges::find_if(kSamplerNames, matches); found != std::end(kSamplerNames))
    return samplers.push_back(found->kind);
  std::string known;
  for (const SamplerName& sampler : kSamplerNames) {
    known += fmt::format("{}{} ({})", known.empty() ? "" : ",",
                         sampler.names.substr(0, sampler.names.find(' ', 1)), sampler.letter);
  }
  throw ArgumentError("samplers: {} is none of{}", quote(given), known);
}

// Calls `visit(value, key after "general.sampling.", key in generation_config.json)`.
template <class Visit>
void for_each_recommendable(SamplingOptions& options, const Visit& visit) {
  visit(options.temperature, "temp", "temperature");
  visit(options.top_k, "top_k", "top_k");
  visit(options.top_p, "top_p", "top_p");
  visit(options.min_p, "min_p", "min_p");
  visit(options.typical_p, "typical_p", "typical_p");
  visit(options.xtc_probability, "xtc_probability", "xtc_probability");
  visit(options.xtc_threshold, "xtc_threshold", "xtc_threshold");
  visit(options.repeat_last_n, "penalty_last_n", "penalty_last_n");
  visit(options.repeat_penalty, "penalty_repeat", "repetition_penalty");
  visit(options.frequency_penalty, "penalty_freq", "frequency_penalty");
  visit(options.presence_penalty, "penalty_present", "presence_penalty");
  visit(options.mirostat, "mirostat", "mirostat");
  visit(options.mirostat_tau, "mirostat_tau", "mirostat_tau");
  visit(options.mirostat_eta, "mirostat_eta", "mirostat_eta");
}

}  // namespace

std::vector<SamplerKind> samplers_named(std::string_view names) {
  std::vector<SamplerKind> samplers;
  for (size_t start = 0, end = 0; start < names.size(); start = end + 1) {
    end = std::min(names.find_first_of(";, ", start), names.size());
    const std::string_view name = names.substr(start, end - start);
    if (name.empty()) continue;
    std::string word = fmt::format(" {} ", name);
    std::ranges::replace(word, '-', '_');
    add_sampler(samplers, name,
                [&](const SamplerName& sampler) { return sampler.names.find(word) != word.npos; });
  }
  return samplers;
}

std::vector<SamplerKind> samplers_lettered(std::string_view letters) {
  std::vector<SamplerKind> samplers;
  for (const char& letter : letters)
    add_sampler(samplers, {&letter, 1}, [&](const SamplerName& sampler) { return sampler.letter == letter; });
  return samplers;
}

std::string_view sampler_name(SamplerKind kind) {
  const std::string_view names = std::ranges::find(kSamplerNames, kind, &SamplerName::kind)->names.substr(1);
  return names.substr(0, names.find(' '));
}

void check_sampling(const SamplingOptions& options, int vocabulary) {
  constexpr float kAny = std::numeric_limits<float>::lowest();
  check_range("temperature", options.temperature, 0);
  check_range("top-k", options.top_k, 0);
  check_range("top-p", options.top_p, 0, 1);
  check_range("min-p", options.min_p, 0, 1);
  check_range("typical-p", options.typical_p, 0, 1);
  check_range("tfs", options.tail_free_z, 0, 1);
  check_range("top-n-sigma", options.top_n_sigma, -1);
  check_range("xtc-probability", options.xtc_probability, 0, 1);
  check_range("xtc-threshold", options.xtc_threshold, 0, 1);
  check_range("min-keep", options.min_keep, 0);
  check_range("dynatemp-range", options.dynatemp_range, 0);
  check_range("dynatemp-exp", options.dynatemp_exponent, 0);
  check_range("repeat-last-n", options.repeat_last_n, -1);
  check_range("repeat-penalty", options.repeat_penalty, 0.001F, 1000);
  check_range("frequency-penalty", options.frequency_penalty, kAny);
  check_range("presence-penalty", options.presence_penalty, kAny);
  check_range("dry-multiplier", options.dry_multiplier, 0);
  check_range("dry-base", options.dry_base, 1);
  check_range("dry-allowed-length", options.dry_allowed_length, 0);
  check_range("dry-penalty-last-n", options.dry_penalty_last_n, -1);
  check_range("the count of dry-sequence-breakers", options.dry_sequence_breakers.size(), 0, kMaxDryBreakers);
  for (const std::string& breaker : options.dry_sequence_breakers)
    check_range("the bytes of a dry-sequence-breaker", breaker.size(), 0, kMaxDryBreakerBytes);
  check_range("mirostat", options.mirostat, 0, 2);
  check_range("mirostat-ent (tau)", options.mirostat_tau, 0);
  check_range("mirostat-lr (eta)", options.mirostat_eta, 0);
  check_range("the count of samplers", options.samplers.size(), 0, kMaxSamplers);
  check_range("the count of dry among the samplers", std::ranges::count(options.samplers, SamplerKind::kDry),
              0, kMaxDrySamplers);
  for (const auto [token, bias] : options.logit_biases) {
    check_range("the token of a logit-bias", token, 0, vocabulary - 1);
    if (bias != -HUGE_VALF) check_range("a logit-bias, unless it is -inf,", bias, kAny);
  }
}

SamplingOptions recommended_sampling(const Checkpoint& checkpoint) {
  SamplingOptions options;
  const auto read = [&](auto& value, std::string_view gguf_key, std::string_view folder_key) {
    value = checkpoint.metadata.get(fmt::format("general.sampling.{}", gguf_key),
                                    checkpoint.generation.get(folder_key, value));
  };
  // transformers looks back over the whole text.
  if (checkpoint.generation.contains("repetition_penalty")) options.repeat_last_n = -1;
  for_each_recommendable(options, read);
  if (const auto names = checkpoint.metadata.find<std::string>("general.sampling.sequence"))
    options.samplers = samplers_named(*names);
  if (!checkpoint.generation.get("do_sample", true)) options.temperature = 0;
  options.top_k = std::max(options.top_k, 0);  // some files write -1 for "all"
  return options;
}

void export_recommended_sampling(const Metadata& generation, Metadata& keys) {
  Checkpoint folder;
  folder.generation = generation;
  SamplingOptions options = recommended_sampling(folder);
  const auto write = [&]<class T>(T value, std::string_view gguf_key, std::string_view folder_key) {
    const bool is_implied = (gguf_key == "temp" && !generation.get("do_sample", true)) ||
                            (gguf_key == "penalty_last_n" && generation.contains("repetition_penalty"));
    if (!is_implied && !generation.contains(folder_key)) return;
    keys.set(fmt::format("general.sampling.{}", gguf_key),
             std::conditional_t<std::is_integral_v<T>, int64_t, double>{value});
  };
  for_each_recommendable(options, write);
}

}  // namespace suri
