#pragma once

#include "text/json_field.h"
#include "text/pipeline.h"

// The stages of a tokenizer.json around its model. Each refuses a type that it does not know by name.
namespace suri {

inline constexpr size_t kMaxStageSteps = 256;

void read_normalizer(const JsonField& field, Pipeline& pipeline);

// The table of a normalizer's Precompiled step; empty without one.
std::string read_character_table(const JsonField& field);

// Returns true if the words must still be respelled in the byte-level alphabet, which BPE does faster itself.
bool read_pre_tokenizer(const JsonField& field, Pipeline& pipeline);

// Needs the vocabulary.
void read_post_processor(const JsonField& field, Pipeline& pipeline);

// Completes the style that the normalizer and the pre-tokenizer imply.
void read_decoder(const JsonField& field, Pipeline& pipeline);

}  // namespace suri
