#pragma once

#include "engine/engine.h"
#include "engine/infill_prompt.h"
#include "engine/rerank_prompt.h"
#include "protocol/adapter_shelf.h"
#include "protocol/chat_formats.h"
#include "protocol/draft_fields.h"
#include "protocol/pictures.h"
#include "protocol/projector.h"
#include "protocol/prompt_fields.h"
#include "server/metrics.h"
#include "server/pixel_budget.h"
#include "server/response_store.h"
#include "server/slots.h"

namespace suri::server {

struct ServiceOptions {
  ModelOptions model;
  ContextOptions context;  // without what the next two give
  DraftChoice drafts;
  ProjectorChoice projector;
  ImageAccess image_access;
  size_t most_pixel_bytes = SIZE_MAX;  // of the resized pictures of all requests
  std::vector<AdapterFile> adapters;
  bool applies_loras = true;
  DiskCacheOptions disk;
  std::vector<std::string> names;  // the first is the model's id

  // For what a request leaves out.
  Request request;
  bool has_seed = false;  // or each request gets a random one
  ChatOptions chat;
  std::string template_arguments = "{}";  // a JSON object
  std::optional<Pooling> pooling;
  int norm = 2;

  std::optional<ChatTemplate> chat_template;  // in place of the model's own
  bool skips_hosted_tools = false;
  bool suffix_first = false;  // in a prompt for a gap
  std::string slot_folder;
  bool shows_slots = true;
  bool shows_metrics = false;
  bool shows_page = true;
};

// A loaded model, and all that the routes share. Any thread may use it.
class Service {
 public:
  Service(Checkpoint opened, ServiceOptions given);

  // Throws if the model's template cannot be read.
  const ChatFormat& chat_format(bool has_tools) const;
  Lexicon lexicon() const { return {tokenizer, model.vocabulary, max_length()}; }
  int max_length() const { return engine.context().max_length(); }
  PictureReader picture_reader() const;  // for one request
  AdapterMix read_adapters(Fields& body) const;
  const std::string& name() const { return options.names[0]; }

  const ServiceOptions options;
  const Checkpoint checkpoint;
  const Model model;
  const Tokenizer tokenizer;
  const InfillPrompt infill;
  const RerankPrompt rerank;
  const int64_t started;  // seconds since 1970
  Metrics metrics;
  Slots slots;
  ResponseStore responses;
  PixelBudget pixels{options.most_pixel_bytes};

 private:
  ChatFormats load_formats() const;
  ContextOptions context_options() const;

  const ChatFormats formats_;

 public:
  Engine engine;                                  // after all that can be checked before the weights are read
  const std::vector<AdapterUse> loaded_adapters;  // with the scales of their flags
  AdapterShelf adapters;
};

}  // namespace suri::server
