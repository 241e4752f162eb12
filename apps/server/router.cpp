#include "server/router.h"

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/log.h"
#include "server/foreign_fields.h"
#include "server/routes/routes.h"
#include "web/assets.h"

namespace suri::server {
namespace {

struct Route {
  std::string_view method;
  std::vector<std::string_view> paths;  // one that ends in a slash takes a parameter
  HttpResponse (*run)(Call&);
  const char* list_name = nullptr;  // if the body is a list, the field that it stands for
};

// A GET runs on the loop's thread, and so must not wait.
const Route kRoutes[] = {
    {"POST", {"/v1/chat/completions", "/chat/completions"}, chat_completions},
    {"POST", {"/v1/completions"}, text_completions},
    {"POST", {"/v1/responses", "/responses"}, create_response},
    {"POST", {"/v1/responses/input_tokens"}, count_response_tokens},
    {"GET", {"/v1/responses/", "/responses/"}, get_response},
    {"DELETE", {"/v1/responses/", "/responses/"}, delete_response},
    {"POST", {"/v1/messages"}, create_message},
    {"POST", {"/v1/messages/count_tokens"}, count_message_tokens},
    {"POST", {"/v1/embeddings"}, openai_embeddings},
    {"POST", {"/embedding", "/embeddings"}, plain_embeddings},
    {"POST", {"/v1/rerank", "/v1/reranking", "/rerank", "/reranking"}, rerank_documents},
    {"POST", {"/completion", "/completions"}, plain_completion},
    {"POST", {"/infill"}, infill_completion},
    {"POST", {"/tokenize"}, tokenize_text},
    {"POST", {"/detokenize"}, detokenize_tokens},
    {"POST", {"/apply-template"}, apply_template},
    {"GET", {"/v1/models", "/models"}, list_models},
    {"GET", {"/v1/models/", "/models/"}, get_model},
    {"GET", {"/props"}, get_properties},
    {"GET", {"/metrics"}, get_metrics},
    {"GET", {"/lora-adapters"}, list_adapters},
    {"POST", {"/lora-adapters"}, set_adapters, "lora"},
    {"GET", {"/slots"}, list_slots},
    {"POST", {"/slots/"}, act_on_slot},
};

constexpr std::string_view kPagePolicy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

bool only_reads(const RequestHead& head) { return head.method == "GET" || head.method == "HEAD"; }

Dialect dialect_of(const RequestHead& head) {
  return head.path.find("/v1/messages") != std::string::npos ? Dialect::kAnthropic : Dialect::kOpenAi;
}

// With the path's parameter.
std::pair<const Route*, std::string_view> find_route(const RequestHead& head, std::string_view path) {
  if (path.ends_with('/')) path.remove_suffix(1);
  std::string_view other_method;
  for (const Route& route : kRoutes) {
    for (const std::string_view known : route.paths) {
      if (known.ends_with('/') ? !path.starts_with(known) : path != known) continue;
      if (route.method == (only_reads(head) ? "GET" : head.method))
        return {&route, path.substr(known.size())};
      other_method = route.method;
    }
  }
  if (other_method.empty()) throw Failure{404, fmt::format("there is no route {}", quote(head.path))};
  throw Failure{405, fmt::format("{} takes {}, not {}", quote(head.path), other_method, quote(head.method))};
}

}  // namespace

Router::Router(RouterOptions options, bool is_on_loopback)
    : options_(std::move(options)), guard_(options_.guard, is_on_loopback) {}

std::string_view Router::own_path(const RequestHead& head) const {
  return head.path.starts_with(options_.prefix) ? std::string_view(head.path).substr(options_.prefix.size())
                                                : "?";
}

// What needs no key. A browser sends none when it asks whether it may call.
std::optional<HttpResponse> Router::answer_in_public(const RequestHead& head) const {
  if (head.method == "OPTIONS") return HttpResponse{204};
  const std::string_view path = own_path(head);
  if (!only_reads(head)) return std::nullopt;
  if (path == "/health" || path == "/v1/health") {
    if (service_ == nullptr) throw Failure{503, "Loading model"};
    if (service_.load()->engine.recent_stats().is_device_lost)
      throw Failure{503, "a rank or a GPU was lost; start the server again"};
    return HttpResponse{200, R"({"status":"ok"})"};
  }
  if (!options_.shows_page) return std::nullopt;
  if (path.empty()) return HttpResponse{.status = 308, .headers = {{"Location", options_.prefix + "/"}}};
  for (const web::Asset& asset : web::assets()) {
    if (asset.path == (path == "/" ? "/index.html" : path))
      return HttpResponse{200, std::string(asset.bytes), std::string(asset.content_type)};
  }
  if (path == "/")
    throw Failure{404, "this suri was built without its chat page, which needs esbuild and marked"};
  return std::nullopt;
}

std::optional<HttpResponse> Router::screen(const RequestHead& head) {
  try {
    guard_.check_source(head);
    if (std::optional<HttpResponse> response = answer_in_public(head)) return response;
    guard_.check_key(head);
    find_route(head, own_path(head));
    if (service_ == nullptr) throw Failure{503, "Loading model"};
    return only_reads(head) ? std::optional(run_route(head, {})) : std::nullopt;
  } catch (...) {
    return error_response(failure_of(std::current_exception()), dialect_of(head));
  }
}

HttpResponse Router::answer(const RequestHead& head, std::string_view body) {
  try {
    return run_route(head, body);
  } catch (...) {
    return error_response(failure_of(std::current_exception()), dialect_of(head));
  }
}

HttpResponse Router::run_route(const RequestHead& head, std::string_view body) {
  const auto [route, parameter] = find_route(head, own_path(head));
  Json json = body.empty() ? Json::object() : parse_request_json(body, "body");
  if (options_.logs_bodies && !body.empty())
    log(LogLevel::kDebug, fmt::format("{}: {}", quote(head.path), dump(json)));
  if (route->list_name != nullptr) json = Json::object({{route->list_name, std::move(json)}});
  Call call{*service_, Fields(json), parameter, head.query};
  refuse_unimplemented(call.body);
  HttpResponse response = route->run(call);
  warn_of_unknown(call.body);
  return response;
}

HttpResponse Router::refusal(const RequestHead& head, int status, const std::string& message) {
  return error_response({status, message}, dialect_of(head));
}

void Router::add_headers(const RequestHead& head, Headers& headers) {
  headers.insert({{"Server", "suri"},
                  {"Cache-Control", "no-store"},
                  {"X-Content-Type-Options", "nosniff"},
                  {"Content-Security-Policy", std::string(kPagePolicy)}});
  guard_.add_cors_headers(head, headers);
}

// Neither the query nor an error's message is logged, since they may hold a key or some of a prompt.
void Router::note_end(const RequestHead& head, int status, double seconds) {
  if (Service* service = service_) service->metrics.note_response(status);
  if (only_reads(head) && (status < 400 || status == 503)) return;
  log(LogLevel::kInfo, fmt::format("{} {}: {} after {:.3f} s", head.method.substr(0, 16), quote(head.path),
                                   status == 0 ? "cancelled" : std::to_string(status), seconds));
}

}  // namespace suri::server
