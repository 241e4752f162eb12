#pragma once

#include "capi/model.h"
#include "engine/rerank_prompt.h"
#include "protocol/adapter_shelf.h"
#include "protocol/pictures.h"

// Reads the JSON of requests. docs/c-api.md has the fields.
namespace suri::capi {

// Throws ArgumentError for what is not JSON.
Json parse_argument(const char* text, const std::string& name);

void refuse_unread(const Fields& body);

// What one generation is read against.
struct Reception {
  PictureReader pictures;
  const AdapterShelf& adapters;
  DraftLimits usual_drafts;
};

struct Generation {
  Request request;
  bool is_truncated = false;  // its prompt
};

Generation read_generation(suri_model& model, const Json& given, Reception& reception);
Json describe_prompt(const Request& request, const PictureReader& pictures);
EmbeddingRequest read_embedding(const suri_model& model, const Json& given, const AdapterShelf& adapters,
                                int context);
EmbeddingRequest read_ranking(const RerankPrompt& prompt, const Json& given, const AdapterShelf& adapters,
                              int context);

}  // namespace suri::capi
