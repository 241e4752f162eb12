#pragma once

#include "engine/speculation/options.h"
#include "protocol/fields.h"

// The settings of speculation, under llama-server's names.
namespace suri {

// What was asked for, before the model's tokenizer is at hand.
struct DraftChoice {
  SpeculationOptions options;  // without its model
  std::optional<Checkpoint> model;

  SpeculationOptions build(const Tokenizer& tokenizer) const;
};

// Leaves on only the sources in `names`, which has commas between them. Returns whether a draft model is to
// be used: one that was given is, unless the list is "none". `origin` is the flag or the field that an error
// names.
bool choose_draft_sources(std::string_view names, const std::string& origin, bool has_model,
                          SpeculationOptions& options);

// A length past the engine's greatest becomes that, since it changes no result.
DraftLimits fit_draft_limits(DraftLimits limits);

// From `speculative.n_max`, `.n_min` and `.p_min`, as flat keys or in an object. Empty if there is none.
std::optional<DraftLimits> read_draft_limits(Fields& body, const DraftLimits& usual);

}  // namespace suri
