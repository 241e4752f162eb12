#include "cli/draft_flags.h"

#include <fmt/ranges.h>

#include "base/range.h"
#include "cli/model_flags.h"

namespace suri::cli {

DraftFlags::DraftFlags(Flags& flags) {
  flags.section("Speculation, which changes no result");
  flags.add("--spec-type", kinds_, "KINDS",
            "none, or some of ngram, grammar, draft-mtp and draft-simple (default: all)");
  flags.add("-md,--spec-draft-model,--model-draft", path_, "PATH",
            "a small model with the same tokens, for drafts");
  flags.add("-hfd,-hfrd,--spec-draft-hf,--hf-repo-draft", repository_, "OWNER/NAME[:QUANT]",
            "the same from Hugging Face");
  flags.add("--draft,--draft-n,--draft-max,--spec-draft-n-max", limits_.most, "N",
            "the most tokens in a draft (default: 16)");
  flags.add("--draft-min,--draft-n-min,--spec-draft-n-min", limits_.least, "N",
            "drop a shorter draft (default: 0)");
  flags.add("--draft-p-min,--spec-draft-p-min", limits_.least_probability, "P",
            "a model stops drafting at a less likely token (default: 0)");
  flags.add("-ctkd,--spec-draft-type-k,--cache-type-k-draft", key_type_, "TYPE",
            "as -ctk, for the draft model");
  flags.add("-ctvd,--spec-draft-type-v,--cache-type-v-draft", value_type_, "TYPE",
            "as -ctv, for the draft model");
}

DraftChoice DraftFlags::read(const ModelSource& main) const {
  check_range("--spec-draft-n-max", limits_.most, 0);
  check_range("--spec-draft-n-min", limits_.least, 0);
  check_range("--spec-draft-p-min", limits_.least_probability, 0, 1);
  if (!path_.empty() && !repository_.empty())
    throw ArgumentError("-md and -hfd each name a draft model; give only one");
  DraftChoice choice{{.key_type = named_type(key_type_, "-ctkd"),
                      .value_type = named_type(value_type_, "-ctvd"),
                      .limits = fit_draft_limits(limits_)}};
  const ModelSource source{
      .path = path_, .repository = repository_, .token = main.token, .offline = main.offline};
  const std::string kinds = fmt::format("{}", fmt::join(kinds_, ","));
  if (kinds_.empty() ? source.given()
                     : choose_draft_sources(kinds, "--spec-type", source.given(), choice.options))
    choice.model = source.open();
  if (choice.model) choice.options.next_n = false;  // or the layer would be loaded in vain
  return choice;
}

}  // namespace suri::cli
