// What the server says of itself and of its model.
#include <fmt/chrono.h>

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "protocol/sampling_fields.h"
#include "server/routes/routes.h"

namespace suri::server {
namespace {

// With Anthropic's fields too, whose clients ask at the same path.
Json describe_model(const Service& service) {
  const Model& model = service.model;
  Json meta = {{"n_vocab", model.vocabulary},          {"n_ctx", service.max_length()},
               {"n_ctx_train", model.trained_context}, {"n_params", model.parameters},
               {"size", model.weight_bytes},           {"architecture", model.architecture}};
  if (model.program.passes.contains(PassId::kHidden))
    meta["n_embd"] = service.engine.context().output_width(PassId::kHidden);
  return {{"id", service.name()},
          {"object", "model"},
          {"created", service.started},
          {"owned_by", "suri"},
          {"aliases", service.options.names},
          {"type", "model"},
          {"lifecycle", "active"},
          {"created_at", fmt::format("{:%FT%TZ}", fmt::gmtime(service.started))},
          {"display_name", service.name()},
          {"architecture",
           {{"input_modalities",
             service.engine.vision() ? Json::array({"text", "image"}) : Json::array({"text"})},
            {"output_modalities", Json::array({"text"})}}},
          {"meta", std::move(meta)}};
}

Json describe_devices(const Context& context, bool as_ranks) {
  Json gpus = Json::array();
  if (context.options().ranks.memory.empty() == as_ranks) return gpus;
  for (const GpuShare& gpu : context.plan().gpus) {
    if (gpu.total() > 0) gpus.push_back({{"name", gpu.name}, {"layers", gpu.layers}, {"bytes", gpu.total()}});
  }
  return gpus;
}

void describe_chat(const Service& service, Json& properties) {
  try {
    const ChatFormat& format = service.chat_format(false);
    const TemplateAbilities& abilities = service.chat_format(true).abilities();
    properties["chat_template"] = format.chat_template().source();
    // Whatever a template lacks of these is made up for.
    properties["chat_template_caps"] = {{"supports_tools", true},
                                        {"supports_tool_calls", true},
                                        {"supports_system_role", true},
                                        {"supports_parallel_tool_calls", abilities.parallel_calls}};
  } catch (const UnsupportedError&) {
    properties["chat_template"] = "";
  }
}

}  // namespace

HttpResponse list_models(Call& call) {
  const Service& service = call.service;
  Json as_ollama_lists = {
      {"name", service.name()},
      {"model", service.name()},
      {"capabilities", Json::array({service.model.generates() ? "completion" : "embedding"})}};
  if (service.engine.vision()) as_ollama_lists["capabilities"].push_back("multimodal");
  return {200, dump({{"object", "list"},
                     {"data", Json::array({describe_model(service)})},
                     {"has_more", false},
                     {"models", Json::array({as_ollama_lists})}})};
}

// As in requests, any name means the one model.
HttpResponse get_model(Call& call) { return {200, dump(describe_model(call.service))}; }

HttpResponse get_properties(Call& call) {
  const Service& service = call.service;
  const ServiceOptions& options = service.options;
  const auto spelling = [&](std::optional<Token> token) {
    return token ? service.tokenizer.piece(*token) : "";
  };
  Json settings = describe_settings(options.request);
  if (!options.has_seed) settings["seed"] = UINT32_MAX;
  Json properties = {
      {"default_generation_settings", {{"params", std::move(settings)}, {"n_ctx", service.max_length()}}},
      {"total_slots", options.context.parallel},
      {"model_alias", service.name()},
      {"model_path", service.checkpoint.path},
      {"backend", service.engine.context().backend_name()},
      {"gpus", describe_devices(service.engine.context(), false)},
      {"ranks", describe_devices(service.engine.context(), true)},
      {"modalities", {{"vision", service.engine.vision() != nullptr}, {"audio", false}}},
      {"media_marker", kMediaMarker},
      {"endpoint_slots", options.shows_slots},
      {"endpoint_props", false},
      {"endpoint_metrics", options.shows_metrics},
      {"webui", options.shows_page},
      {"ui", options.shows_page},
      {"bos_token", spelling(service.tokenizer.bos())},
      {"eos_token", spelling(service.tokenizer.eos())},
      {"build_info", kBuild},
      {"is_sleeping", false}};
  describe_chat(service, properties);
  return {200, dump(properties)};
}

HttpResponse get_metrics(Call& call) {
  if (!call.service.options.shows_metrics) throw UnsupportedError("the server was started without --metrics");
  return {200, call.service.metrics.report(call.service.engine.recent_stats()), "text/plain; version=0.0.4"};
}

}  // namespace suri::server
