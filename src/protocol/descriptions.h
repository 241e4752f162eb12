#pragma once

#include "base/json.h"
#include "engine/request.h"
#include "text/tokenizer.h"

// The parts of a result, in JSON.
namespace suri {

// With its control tokens, and a marker for each run of a picture's tokens.
std::string spell_tokens(std::span<const Token> tokens, const Tokenizer& tokenizer, bool starts_text = false);

// llama-server's, for one completion.
Json describe_timings(const Timings& timings);
void add_progress(const Result& piece, Json& chunk);

float finite_logprob(float logprob);

// A list with the likeliest tokens beside each chosen one.
Json describe_logprobs(std::span<const TokenLogprobs> steps, const Tokenizer& tokenizer,
                       bool as_probabilities);

}  // namespace suri
