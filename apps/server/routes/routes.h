#pragma once

#include "protocol/fields.h"
#include "protocol/limits.h"
#include "server/failure.h"
#include "server/service.h"

// docs/server.md describes the routes. Each throws for a request that it cannot serve.
namespace suri::server {

inline constexpr const char* kBuild = "suri-" SURI_VERSION;

struct Call {
  Service& service;
  Fields body;
  std::string_view parameter;  // the end of a path such as /slots/3
  std::string_view query;
  std::vector<ChatImage> pictures;  // see `picture_part`
};

HttpResponse chat_completions(Call& call);
HttpResponse text_completions(Call& call);
HttpResponse create_response(Call& call);
HttpResponse count_response_tokens(Call& call);
HttpResponse get_response(Call& call);
HttpResponse delete_response(Call& call);
HttpResponse create_message(Call& call);
HttpResponse count_message_tokens(Call& call);
HttpResponse openai_embeddings(Call& call);
HttpResponse plain_embeddings(Call& call);
HttpResponse rerank_documents(Call& call);
HttpResponse plain_completion(Call& call);
HttpResponse infill_completion(Call& call);
HttpResponse tokenize_text(Call& call);
HttpResponse detokenize_tokens(Call& call);
HttpResponse apply_template(Call& call);
HttpResponse list_models(Call& call);
HttpResponse get_model(Call& call);
HttpResponse get_properties(Call& call);
HttpResponse get_metrics(Call& call);
HttpResponse list_adapters(Call& call);
HttpResponse set_adapters(Call& call);
HttpResponse list_slots(Call& call);
HttpResponse act_on_slot(Call& call);

}  // namespace suri::server
