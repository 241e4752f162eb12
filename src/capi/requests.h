#pragma once

#include "capi/model.h"
#include "engine/rerank_prompt.h"

// Reads the JSON of requests. docs/c-api.md has the fields.
namespace suri::capi {

// Throws ArgumentError for what is not JSON.
Json parse_argument(const char* text, const std::string& name);

void refuse_unread(const Fields& body);

struct Generation {
  Request request;
  bool is_truncated = false;  // its prompt
};

Generation read_generation(suri_model& model, const Json& given, int max_length);
EmbeddingRequest read_embedding(const suri_model& model, const Json& given);
EmbeddingRequest read_ranking(const RerankPrompt& prompt, const Json& given);

}  // namespace suri::capi
