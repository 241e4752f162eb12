#pragma once

#include <memory>

#include "models/model.h"

namespace suri {

class Tokenizer;

inline constexpr int kMaxDraftTokens = 63;  // a greater limit counts as this one

struct DraftLimits {
  int most = 16;                // tokens in one draft; 0 for no drafts
  int least = 0;                // a shorter draft is dropped
  float least_probability = 0;  // a model stops drafting at a token that it finds less likely
};

// Where drafts come from. None of this changes a result.
struct SpeculationOptions {
  bool lookup = true;  // what followed the last tokens earlier in the text
  bool forced = true;  // what a grammar leaves no choice about
  bool next_n = true;  // the model's own layer, if it was built with ModelOptions::drafts and has one
  std::shared_ptr<const Model> draft_model;
  TensorType key_type = TensorType::kF16;  // of the draft model's cache
  TensorType value_type = TensorType::kF16;
  DraftLimits limits;
  bool adapts = true;  // or drafts are as long as the limits allow, whether or not that pays

  bool has_source() const { return lookup || forced || next_n || draft_model; }
};

void check_draft_limits(const DraftLimits& limits);

// Refuses a model whose tokens are not those of `tokenizer`.
std::shared_ptr<const Model> build_draft_model(const Checkpoint& checkpoint, const Tokenizer& tokenizer);

}  // namespace suri
