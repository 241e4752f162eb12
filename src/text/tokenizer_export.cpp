#include "text/tokenizer_export.h"

#include <fmt/ranges.h>

#include <algorithm>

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
  // Only encoders, whose texts have an end, read pairs.
  if (pipeline.single.back().token != kNoToken &&
      exported.encode_pair("a", "b", nullptr) != original.encode_pair("a", "b", nullptr))
    trial.differences.emplace_back("pairs of texts");
  for (const Token stop : pipeline.stops) {
    if (exported.ends_generation(stop)) trial.known_stops.push_back(stop);
  }
  return trial;
}

// GGUF has two keys for the tokens that end a reply beside EOS. They go to those that a reader would not know
// by their spelling, and then to those that the template uses.
void export_stops(const Pipeline& pipeline, const TokenizerExportOptions& options, Token size,
                  TokenizerTrial& trial) {
  std::vector<Token> used;
  std::vector<Token> unknown;
  std::vector<Token> stops = pipeline.stops;
  std::ranges::stable_partition(stops, [&](Token stop) { return stop == pipeline.eos; });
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
  std::optional<TokenizerTrial> best;
  for (const TokenizerForm& form : tokenizer_forms(folder.path, pipeline, size)) {
    TokenizerTrial trial = try_form(form, keys, original, pipeline, probes);
    if (!best || trial.faults() < best->faults()) best = std::move(trial);
    if (best->differences.empty()) break;
  }
  TokenizerTrial& chosen = best.value();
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
