#include "protocol/draft_fields.h"

#include <algorithm>
#include <climits>

#include "base/ascii.h"

namespace suri {

SpeculationOptions DraftChoice::build(const Tokenizer& tokenizer) const {
  SpeculationOptions built = options;
  if (model) built.draft_model = build_draft_model(*model, tokenizer);
  return built;
}

bool choose_draft_sources(std::string_view names, const std::string& origin, bool has_model,
                          SpeculationOptions& options) {
  constexpr std::string_view kLookups[] = {"ngram",         "ngram-simple", "ngram-map-k",
                                           "ngram-map-k4v", "ngram-mod",    "ngram-cache"};
  options.lookup = options.forced = options.next_n = false;
  for (const std::string& name : split_at(names, ",")) {
    if (std::ranges::find(kLookups, name) != std::end(kLookups)) {
      options.lookup = true;
    } else if (name == "grammar") {
      options.forced = true;
    } else if (name == "draft-mtp") {
      options.next_n = true;
    } else if (name == "draft-simple") {
      if (!has_model) reject(origin, "draft-simple needs a draft model");
    } else if (name == "draft-eagle3") {
      throw UnsupportedError("{}: draft-eagle3 is not supported", origin);
    } else if (name != "none") {
      reject(origin,
             fmt::format("expected none, ngram, grammar, draft-mtp or draft-simple, not {}", quote(name)));
    }
  }
  return has_model && names != "none";
}

DraftLimits fit_draft_limits(DraftLimits limits) {
  limits.most = std::min(limits.most, kMaxDraftTokens);
  limits.least = std::min(limits.least, limits.most);
  return limits;
}

std::optional<DraftLimits> read_draft_limits(Fields& body, const DraftLimits& usual) {
  Fields nested = body.object("speculative");
  const auto length = [&](const char* flat, const char* inner) {
    const std::optional<int> within_object = nested.within(inner, 0, INT_MAX);
    const std::optional<int> beside = body.within(flat, 0, INT_MAX);
    return beside ? beside : within_object;
  };
  const std::optional<int> most = length("speculative.n_max", "n_max");
  const std::optional<int> least = length("speculative.n_min", "n_min");
  std::optional<float> probability = body.optional<float>("speculative.p_min");
  if (!probability) probability = nested.optional<float>("p_min");
  if (probability && (*probability < 0 || *probability > 1))
    reject("speculative.p_min", fmt::format("it must be between 0 and 1, not {}", *probability));
  if (!most && !least && !probability) return std::nullopt;
  return fit_draft_limits({most.value_or(usual.most), least.value_or(usual.least),
                           probability.value_or(usual.least_probability)});
}

}  // namespace suri
