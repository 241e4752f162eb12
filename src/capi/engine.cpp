#include "capi/engine.h"

#include <filesystem>
#include <nlohmann/json.hpp>

#include "capi/requests.h"
#include "capi/stream.h"
#include "engine/state_file.h"
#include "protocol/projector.h"

using namespace suri;
using namespace suri::capi;

suri_engine::suri_engine(suri_model& model, const suri_load_options* options)
    : Handle(Threads::kShared),
      loading(model, options, Loading::For::kEngine),
      rerank(model.checkpoint, model.tokenizer) {
  DiskCacheOptions disk;
  // Absolute, since the program may change its working folder.
  if (const char* folder = loading.options.cache_folder; folder != nullptr && *folder != '\0')
    disk.folder = std::filesystem::absolute(folder);
  const ContextOptions settings = loading.context_options();
  engine_.emplace(loading.model, model.tokenizer, settings, disk);
  info = loading.finish(engine_->context(), settings);
  has_vision = settings.vision != nullptr;
  max_length = engine_->context().max_length();
}

void suri_engine::refuse_if_closed() const {
  if (is_closed_) throw ClosedError("the engine is closed");
}

void suri_engine::close() {
  is_closed_ = true;
  {
    const std::lock_guard lock(mutex_);
    for (Stream* stream : streams_) stream->cancel();
  }
  const std::lock_guard lock(open_);
  adapters->set_defaults({});
  engine_.reset();
}

void suri_engine::set_vision(const std::shared_ptr<const Vision>& vision, bool on_cpu) {
  const std::lock_guard lock(setting_vision_);
  use([&](Engine& open) { open.set_vision(vision, on_cpu); });
  has_vision = vision != nullptr;
}

void suri_engine::add_stream(Stream& stream) {
  const std::lock_guard lock(mutex_);
  streams_.insert(&stream);
  if (is_closed_) stream.cancel();
}

void suri_engine::remove_stream(Stream& stream) {
  const std::lock_guard lock(mutex_);
  streams_.erase(&stream);
}

void suri_engine::set_latest(std::shared_ptr<Transcript> transcript) {
  const std::lock_guard lock(mutex_);
  latest_ = std::move(transcript);
}

std::shared_ptr<Transcript> suri_engine::latest() {
  const std::lock_guard lock(mutex_);
  return latest_;
}

namespace {

Reception reception_of(suri_engine& engine) {
  return {{engine.use([](Engine& open) { return open.vision(); }), engine.loading.image_access,
           engine.max_length},
          *engine.adapters,
          engine.loading.speculation.limits};
}

suri_stream* start_embedding(suri_engine& engine, EmbeddingRequest request) {
  const StreamKind kind{.results = request.inputs.size(), .is_ranking = request.score};
  return engine.use(
      [&](Engine& open) { return new suri_stream(engine, open.embed(std::move(request)), kind); });
}

}  // namespace

suri_status suri_engine_create(suri_model* model, const suri_load_options* options, suri_engine** out) {
  return produce(out, [&] { return new suri_engine(required(model, "model"), options); });
}

void suri_engine_close(suri_engine* engine) {
  if (engine != nullptr && !engine->is_inherited()) engine->close();
}

suri_status suri_engine_info(suri_engine* engine, suri_buffer** out) {
  return produce(out, [&] {
    Json facts = Json::parse(required(engine, "engine").info);
    facts["vision"] = engine->has_vision.load();
    return json_buffer(facts);
  });
}

suri_status suri_engine_set_projector(suri_engine* engine, const char* path, int32_t image_min_tokens,
                                      int32_t image_max_tokens) {
  const suri_projector_options options{sizeof options, image_min_tokens, image_max_tokens};
  return suri_engine_load_projector(engine, path, &options);
}

suri_status suri_engine_load_projector(suri_engine* engine, const char* path,
                                       const suri_projector_options* options) {
  return guarded([&] {
    const Loading& loading = required(engine, "engine").loading;
    const suri_projector_options given = read_struct(options, "options");
    if (path != nullptr && *path == '\0') throw ArgumentError("path: it is empty");
    const ProjectorChoice choice{.path = path ? path : "",
                                 .uses_own = false,
                                 .sizes = {given.image_min_tokens, given.image_max_tokens}};
    engine->set_vision(open_vision(choice, loading.source->checkpoint, loading.model), given.on_cpu);
  });
}

suri_status suri_engine_load_adapter(suri_engine* engine, const char* path,
                                     const suri_adapter_options* options, suri_adapter** out) {
  return produce(out, [&] {
    return required(engine, "engine").use([&](Engine& open) {
      return new suri_adapter(open.context(), engine->adapters, path, options);
    });
  });
}

suri_status suri_engine_set_adapters(suri_engine* engine, const suri_adapter_use* uses, size_t count) {
  return guarded([&] {
    AdapterShelf& shelf = *required(engine, "engine").adapters;
    engine->use([&](Engine& /*open*/) { shelf.set_defaults(read_adapter_uses(uses, count, shelf, "uses")); });
  });
}

suri_status suri_engine_tokenize(suri_engine* engine, const char* request, suri_buffer** out) {
  return produce(out, [&] {
    suri_model& model = *required(engine, "engine").loading.source;
    Reception reception = reception_of(*engine);
    const Request read = read_generation(model, parse_argument(request, "request"), reception).request;
    return json_buffer(describe_prompt(read, reception.pictures));
  });
}

suri_status suri_generate(suri_engine* engine, const char* request, suri_stream** out) {
  return produce(out, [&] {
    suri_model& model = *required(engine, "engine").loading.source;
    Reception reception = reception_of(*engine);
    Generation generation = read_generation(model, parse_argument(request, "request"), reception);
    const StreamKind kind{.results = static_cast<size_t>(generation.request.completions),
                          .is_truncated = generation.is_truncated,
                          .transcript = std::make_shared<Transcript>(generation.request.prompt,
                                                                     generation.request.adapters.key())};
    return engine->use([&](Engine& open) {
      auto* stream = new suri_stream(*engine, open.generate(std::move(generation.request)), kind);
      engine->set_latest(kind.transcript);
      return stream;
    });
  });
}

suri_status suri_embed(suri_engine* engine, const char* request, suri_stream** out) {
  return produce(out, [&] {
    const suri_model& model = *required(engine, "engine").loading.source;
    return start_embedding(*engine, read_embedding(model, parse_argument(request, "request"),
                                                   *engine->adapters, engine->max_length));
  });
}

suri_status suri_rerank(suri_engine* engine, const char* request, suri_stream** out) {
  return produce(out, [&] {
    required(engine, "engine").use([](Engine& open) { return open.context().output_width(PassId::kScore); });
    return start_embedding(*engine, read_ranking(engine->rerank, parse_argument(request, "request"),
                                                 *engine->adapters, engine->max_length));
  });
}

suri_status suri_engine_save_state(suri_engine* engine, const char* path, const suri_stream* stream,
                                   size_t most_tokens, size_t* saved) {
  return guarded([&] {
    required(engine, "engine");
    if (stream != nullptr && (&*stream->engine != engine || !stream->kind.transcript))
      throw ArgumentError("stream: it is not a generation of this engine");
    const std::shared_ptr<Transcript> text = stream ? stream->kind.transcript : engine->latest();
    const std::vector<Token> tokens = text ? text->tokens() : std::vector<Token>{};
    // The cached text may go on with the words of another request.
    const size_t own = engine->loading.model.decoder_start ? INT_MAX : tokens.size();
    const SaveOptions options{static_cast<int>(most_tokens == 0 ? own : std::min(most_tokens, own)), true,
                              text ? text->adapters : 0};
    const int count = engine->use(
        [&](Engine& open) { return open.save_state(required_text(path, "path"), tokens, options); });
    if (saved != nullptr) *saved = count;
  });
}

suri_status suri_engine_load_state(suri_engine* engine, const char* path, suri_buffer** tokens) {
  return guarded([&] {
    if (tokens != nullptr) *tokens = nullptr;
    std::vector<Token> text = required(engine, "engine").use([&](Engine& open) {
      return open.load_state(required_text(path, "path"));
    });
    auto transcript = std::make_shared<Transcript>(text, summarise_state(path).adapters);
    if (tokens != nullptr) *tokens = array_buffer(text);
    engine->set_latest(std::move(transcript));
  });
}

suri_status suri_engine_clear_cache(suri_engine* engine) {
  return guarded([&] {
    required(engine, "engine").use([](Engine& open) { open.clear_cache(); });
    engine->set_latest(nullptr);
  });
}
