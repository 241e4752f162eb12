#include "text/tokenizer_export.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "formats/checkpoint.h"
#include "text/tokenizer_keys.h"
#include "text/tokenizer_probes.h"

namespace suri {
namespace {

// A form of the keys, read back.
struct TokenizerTrial {
  Metadata keys;
  std::vector<std::string> departures;
  std::vector<std::string_view> differences;  // kinds of text
  std::vector<Token> known_stops;

  bool fails() const { return std::ranges::count(differences, kOrdinaryText) > 0; }
  auto faults() const { return std::pair(fails(), differences.size()); }
};

TokenizerTrial try_form(const TokenizerForm& form, const Metadata& keys, const Tokenizer& original,
                        const Pipeline& pipeline, std::span<const TokenizerProbe> probes) {
  Checkpoint gguf;
  gguf.metadata = keys;
  for (const auto& [key, value] : form.keys.entries()) gguf.metadata.set("tokenizer.ggml." + key, value);
  const Tokenizer exported(gguf);
  TokenizerTrial trial{std::move(gguf.metadata), form.departures};
  for (const auto& [kind, text] : probes) {
    if (exported.encode(text) != original.encode(text)) trial.differences.push_back(kind);
  }
  const bool has_segments = keys.get("tokenizer.ggml.token_type_count", 0) > 1;
  const auto encode_pair = [&](const Tokenizer& tokenizer) {
    std::vector<int> segments;
    std::vector<Token> tokens = tokenizer.encode_pair("a", "b", has_segments ? &segments : nullptr);
    return std::pair(std::move(tokens), std::move(segments));
  };
  // Only encoders, whose texts have an end, read pairs.
  if (pipeline.single.back().token != kNoToken && encode_pair(exported) != encode_pair(original))
    trial.differences.emplace_back("pairs of texts");
  for (const Token stop : pipeline.stops) {
    if (exported.ends_generation(stop)) trial.known_stops.push_back(stop);
  }
  return trial;
}

// One name that readers take for Phi-3's, and one that they do not.
std::array<std::string, 2> names_to_try(std::string name) {
  const std::string marked = name + " (Phi-3)";
  for (size_t at = name.find('3'); at != std::string::npos; at = name.find('3', at + 2)) name.insert(at, "_");
  return {marked, name};
}

// GGUF has two keys for the tokens that end a reply beside EOS. They go to those that a reader would not know
// by their spelling, and then to those that the template uses.
void export_stops(const Pipeline& pipeline, const TokenizerExportOptions& options, Token size,
                  TokenizerTrial& trial) {
  std::vector<Token> used;
  std::vector<Token> unknown;
  std::vector<Token> stops = pipeline.stops;
  std::stable_partition(stops.begin(), stops.end(), [&](Token stop) { return stop == pipeline.eos; });
  for (const Token stop : stops) {
    const bool is_known = std::ranges::count(trial.known_stops, stop) > 0;
    const bool is_used =
        options.chat_template.find(pipeline.vocabulary.spelling(stop)) != std::string_view::npos;
    std::vector<Token>& list = is_known ? used : unknown;
    if (stop < size && (is_used || !is_known) && std::ranges::count(list, stop) == 0) list.push_back(stop);
  }
  if (used.size() + unknown.size() > 2) std::erase(used, pipeline.eos);
  while (!used.empty() && used.size() + unknown.size() > 2) used.pop_back();
  used.insert(used.end(), unknown.begin(), unknown.end());
  for (size_t i = 0; i < used.size(); ++i) {
    if (i < 2) {
      trial.keys.set(i == 0 ? "tokenizer.ggml.eot_token_id" : "tokenizer.ggml.eom_token_id",
                     int64_t{used[i]});
    } else {
      trial.departures.push_back(
          fmt::format("{} will not end a reply, since GGUF names only three such tokens",
                      quote(pipeline.vocabulary.spelling(used[i]))));
    }
  }
}

}  // namespace

std::vector<std::string> export_tokenizer(const Checkpoint& folder, const TokenizerExportOptions& options,
                                          Metadata& keys) {
  const Tokenizer original(folder);
  Pipeline pipeline;
  load_folder_tokenizer(folder, pipeline);
  const Token size = options.rows > 0 ? options.rows : original.size();
  export_vocabulary(folder.path, pipeline, size, keys);

  const std::vector<TokenizerProbe> probes = tokenizer_probes(original, pipeline.vocabulary, size);
  const std::vector<TokenizerForm> forms = tokenizer_forms(folder.path, pipeline, size);
  TokenizerTrial chosen = try_form(forms[0], keys, original, pipeline, probes);
  const auto try_if_faulty = [&](const TokenizerForm& form) {
    if (chosen.differences.empty()) return;
    TokenizerTrial trial = try_form(form, keys, original, pipeline, probes);
    if (trial.faults() < chosen.faults()) chosen = std::move(trial);
  };
  std::for_each(forms.begin() + 1, forms.end(), try_if_faulty);
  if (options.may_rename && std::ranges::count(chosen.differences, kSpacesAroundAdded) > 0) {
    for (std::string& name : names_to_try(keys.get<std::string>("general.name"))) {
      keys.set("general.name", std::move(name));
      try_if_faulty(forms[0]);
    }
  }
  const std::string place = folder.path + "/tokenizer.json: ";
  if (chosen.fails()) {
    throw UnsupportedError(
        "{}GGUF cannot state this tokenizer: as the kind {} it would split ordinary text differently{}{}",
        place, quote(chosen.keys.get<std::string>("tokenizer.ggml.model")),
        chosen.departures.empty() ? "" : "; ", fmt::join(chosen.departures, "; "));
  }
  if (!chosen.differences.empty())
    chosen.departures.push_back(
        fmt::format("the GGUF file splits these differently: {}", fmt::join(chosen.differences, "; ")));
  export_stops(pipeline, options, size, chosen);
  keys = std::move(chosen.keys);
  for (std::string& line : chosen.departures) line.insert(0, place);
  return std::move(chosen.departures);
}

}  // namespace suri
