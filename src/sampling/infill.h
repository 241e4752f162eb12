#pragma once

#include "sampling/candidates.h"

namespace suri {

class Tokenizer;

// For filling a gap in code, where ending too soon is better than guessing: keeps the tokens that the model
// is fairly sure of, and otherwise those that end the text.
void cut_for_infill(Candidates& candidates, const Tokenizer& tokenizer);

}  // namespace suri
