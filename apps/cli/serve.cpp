#include <csignal>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "base/log.h"
#include "base/range.h"
#include "cli/adapter_flags.h"
#include "cli/chat_flags.h"
#include "cli/commands.h"
#include "cli/constraint_flags.h"
#include "cli/draft_flags.h"
#include "cli/embedding_flags.h"
#include "cli/listen_flags.h"
#include "cli/llama_server_flags.h"
#include "cli/model_flags.h"
#include "cli/projector_flags.h"
#include "cli/reply_flags.h"
#include "cli/sampling_flags.h"
#include "server/log_writer.h"
#include "server/service.h"

namespace suri::cli {
namespace {

struct ServiceFlags {
  server::ServiceOptions options;
  std::string names;
  std::string media_folder;
  int parallel = -1;
  int disk_mib = static_cast<int>(options.disk.most_bytes >> 20);
  bool reads_escapes = true;

  void add_to(Flags& flags) {
    flags.section("Serving");
    flags.add("-a,--alias", names, "NAMES", "the model's name in responses (default: that of its file)");
    flags.add("-np,--parallel", parallel, "N", "requests that run at once, sharing the context (default: 8)");
    flags.add("--cache-dir", options.disk.folder, "FOLDER", "keep long prompts here, for after a restart");
    flags.add("--cache-dir-size", disk_mib, "MIB", "the most that they take (default: 8192)");
    flags.add("--slot-save-path", options.slot_folder, "FOLDER", "where /slots may save and restore");
    flags.add("--media-path", media_folder, "FOLDER",
              "requests may name the pictures in here, as file://NAME");
    flags.add_switch("--lora-init-without-apply", options.applies_loras,
                     "start with each LoRA at the scale 0", false);
    flags.add_switch("--metrics", options.shows_metrics, "serve /metrics");
    flags.add_switch("--slots", options.shows_slots, "serve GET /slots (default)");
    flags.add_switch("--no-slots", options.shows_slots, "do not", false);
    flags.add_switch("--spm-infill", options.suffix_first, "give /infill's suffix before its prefix");
    flags.add_switch("--skip-hosted-tools", options.skips_hosted_tools,
                     "leave out tools that are not functions, in place of refusing them");
    add_reply_flags(flags, options.request);
    flags.add_switch("-e,--escape", reads_escapes, R"(read \n and the like in -r (default))");
    flags.add_switch("--no-escape", reads_escapes, "do not", false);
    flags.add_switch("-sp,--special", options.request.spells_control, "show control tokens in the text");
    flags.add_switch("--cache-prompt", options.request.use_cache,
                     "reuse the starts of earlier prompts (default)");
    flags.add_switch("--no-cache-prompt", options.request.use_cache, "do not, unless a request asks", false);
    flags.add_switch("--prefill-assistant", options.chat.takes_prefill,
                     "carry on a last message by the assistant (default)");
    flags.add_switch("--no-prefill-assistant", options.chat.takes_prefill, "take it as a whole turn", false);
  }

  void settle(const ModelFlags& model) {
    check_range("--parallel", parallel == -1 ? 1 : parallel, 1, kMaxParallel);
    check_range("--cache-dir-size", disk_mib, 1);
    check_range("--n-predict", options.request.max_tokens, -2);
    check_range("--reasoning-budget", options.request.reasoning_budget, -1);
    check_range("--keep", options.request.keep, -1);
    std::error_code missing;
    if (!options.slot_folder.empty() && !std::filesystem::is_directory(options.slot_folder, missing))
      throw ArgumentError("--slot-save-path: {} is not a folder", quote(options.slot_folder));
    if (!media_folder.empty()) options.image_access.folder = image_folder_at(media_folder, "--media-path");
    settle_reply_flags(options.request, reads_escapes);
    options.model = model.model_options();
    options.context = model.context_options();
    options.context.parallel = parallel == -1 ? kUsualParallel : parallel;
    options.disk.most_bytes = static_cast<uint64_t>(disk_mib) << 20;
    options.names = split_list(names);
    if (options.names.empty()) options.names = {model.name()};
  }
};

struct LogFlags {
  std::string file;
  bool is_off = false;
  bool is_verbose = false;

  void add_to(Flags& flags) {
    flags.section("Log");
    flags.add("--log-file", file, "FILE", "append to this, in place of standard error");
    flags.add_switch("--log-disable", is_off, "write nothing");
    flags.add_switch("-v,--log-verbose,--verbose", is_verbose,
                     "write each request's body too, and so its prompt");
  }

  server::LogWriter::Detail detail() const {
    using Detail = server::LogWriter::Detail;
    return is_off ? Detail::kNothing : is_verbose ? Detail::kBodies : Detail::kUsual;
  }
};

}  // namespace

int serve_command(const Arguments& arguments) {
  Flags flags(
      "serve",
      "Serve a model over HTTP, with the routes of OpenAI, Anthropic and llama-server, and a chat page.");
  const ListenFlags listen_flags(flags);
  ServiceFlags service_flags;
  service_flags.add_to(flags);
  flags.section("Chats and embeddings");
  const TemplateFlags template_flags(flags);
  const ReasoningFlags reasoning_flags(flags);
  EmbeddingFlags embedding_flags;
  embedding_flags.add_to(flags);
  const ConstraintFlags constraint_flags(flags);
  const SamplingFlags sampling_flags(flags);
  ModelFlags model_flags(flags);
  model_flags.add_size_flags(flags);
  const AdapterFlags adapter_flags(flags);
  const DraftFlags draft_flags(flags);
  const ProjectorFlags projector_flags(flags);
  LogFlags log_flags;
  log_flags.add_to(flags);
  accept_llama_server_flags(flags);
  if (!flags.parse(arguments)) return 0;

  service_flags.settle(model_flags);
  server::ServiceOptions& options = service_flags.options;
  server::RouterOptions router_options = listen_flags.router_options();
  router_options.logs_bodies = log_flags.is_verbose;
  if (embedding_flags.pooling_name == "rank") embedding_flags.pooling_name.reset();  // /rerank needs no flag
  check_range("--embd-normalize", embedding_flags.norm, -1, 64);
  options.pooling = embedding_flags.pooling();
  options.norm = embedding_flags.norm;
  options.shows_page = router_options.shows_page;
  options.chat_template = template_flags.read();
  options.chat.constraint = constraint_flags.read();
  options.chat.splits_reasoning = reasoning_flags.splits_reasoning();
  options.template_arguments = reasoning_flags.template_arguments(Json::object()).dump();
  options.adapters = adapter_flags.files();
  server::HttpOptions http_options = listen_flags.http_options();
  Checkpoint checkpoint = model_flags.open();
  options.drafts = draft_flags.read(model_flags.source());
  options.model.drafts = options.drafts.options.next_n;
  options.projector = projector_flags.read(model_flags.source());
  // Clients send all the photos of a chat again with each turn.
  if (!listen_flags.limits_body() &&
      (!options.projector.path.empty() || (options.projector.uses_own && has_vision(checkpoint))))
    http_options.most_body_bytes *= 2;
  options.most_pixel_bytes = 32 * http_options.most_body_bytes;
  options.request.sampling = sampling_flags.options(checkpoint);
  options.has_seed = sampling_flags.has_seed();

  std::signal(SIGPIPE, SIG_IGN);  // from a log that nobody reads any more
  const server::LogWriter log_writer(log_flags.file, log_flags.detail());
  std::optional<server::Service> service;
  std::optional<server::Router> router;
  server::HttpServer http(http_options);
  if (!http.is_on_loopback() && router_options.guard.keys.empty() && http.url().starts_with("http"))
    log(LogLevel::kWarning, "whoever can reach this address may use the server; --api-key asks for a key");
  http.start(router.emplace(router_options, http.is_on_loopback()));
  service.emplace(std::move(checkpoint), std::move(options));
  http.drain_on_signals();
  router->open(*service);
  log(LogLevel::kInfo, fmt::format("{} runs on {} with a context of {} tokens, for {} requests at once",
                                   quote(service->name()), service->engine.context().backend_name(),
                                   service->engine.context().plan().size, service->options.context.parallel));
  log(LogLevel::kInfo, fmt::format("listening on {}{}", http.url(), router_options.prefix));
  http.wait_until_drained();
  return 0;
}

}  // namespace suri::cli
