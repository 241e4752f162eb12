#pragma once

#include "formats/checkpoint.h"
#include "text/tokenizer.h"

// What users go on to do with a file that was not refused. Where there are several ways, `choice` picks one.
namespace suri::fuzz {

void exercise_model(const Checkpoint& checkpoint, uint64_t choice);
void exercise_tokenizer(const Tokenizer& tokenizer, std::string_view text);

// `fixture` is the folder of the model that it belongs to.
void exercise_projector(const Checkpoint& checkpoint, const std::string& fixture);
void exercise_adapter(const std::string& path, const std::string& fixture, bool is_control_vector);

}  // namespace suri::fuzz
