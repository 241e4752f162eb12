#include "server/failure.h"

#include <nlohmann/json.hpp>
#include <typeinfo>

#include "base/error.h"
#include "base/log.h"
#include "engine/image_prompt.h"
#include "protocol/fields.h"
#include "text/prompt_size.h"

namespace suri::server {
namespace {

std::string_view usual_type(int status, Dialect dialect) {
  const bool is_anthropic = dialect == Dialect::kAnthropic;
  switch (status) {
    case 401:
      return "authentication_error";
    case 403:
      return "permission_error";
    case 404:
      return "not_found_error";
    case 413:
      return "request_too_large";
    case 429:
      return "rate_limit_error";
    case 503:
      return is_anthropic ? "overloaded_error" : "unavailable_error";
    case 500:
      return is_anthropic ? "api_error" : "server_error";
    default:
      return "invalid_request_error";
  }
}

// The library's messages start with the field, if they have one: "messages[2].content: ...".
Failure clients_failure(std::string_view message, std::string type = {}) {
  const size_t end = message.find_first_of(": ");
  const bool has_field =
      end != message.npos && (message[end] == ':' || message.substr(0, end).find('[') != message.npos);
  return {400, std::string(message), std::string(has_field ? message.substr(0, end) : ""), std::move(type)};
}

Failure own_failure(int status, const char* message) {
  log(LogLevel::kWarning, fmt::format("a request failed: {}", message));
  return {status, message};
}

// Clients shorten a chat when they see the words of Anthropic's, llama-server's or OpenAI's server.
Failure length_failure(const std::string& field, std::string_view subject, std::string_view excess) {
  return {400,
          fmt::format("{}: prompt is too long: {} maximum. The request exceeds the available context size "
                      "(context_length_exceeded)",
                      subject, excess),
          field, "exceed_context_size_error"};
}

Failure context_failure(const std::string& field, std::string_view subject, int tokens, int context) {
  Failure failure = length_failure(field, subject, fmt::format("{} tokens > {}", tokens, context));
  failure.prompt_tokens = tokens;
  failure.context = context;
  return failure;
}

}  // namespace

Failure failure_of(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const Failure& failure) {
    return failure;
  } catch (const FieldError& cause) {
    return {400, cause.what(), cause.field};
  } catch (const PromptTooLargeError& cause) {
    return length_failure(cause.name, cause.name,
                          fmt::format("{} bytes > {}", cause.bytes, cause.most_bytes));
  } catch (const TooManyTokensError& cause) {
    return context_failure(cause.name, cause.name, cause.tokens, cause.context);
  } catch (const TooManyPicturesError& cause) {
    return context_failure({}, "even without its last pictures", cause.tokens, cause.context);
  } catch (const UnsupportedError& cause) {
    return clients_failure(cause.what(), "not_supported_error");
  } catch (const IoError& cause) {
    return own_failure(500, cause.what());
  } catch (const Error& cause) {
    // One of no kind, such as a NaN from the model, is not the client's doing.
    return typeid(cause) == typeid(Error) ? own_failure(500, cause.what()) : clients_failure(cause.what());
  } catch (const Json::exception& cause) {
    return {.message = fmt::format("a value of the request has the wrong type: {}", cause.what())};
  } catch (const std::bad_alloc&) {
    return own_failure(503, "the server is out of memory");
  } catch (const std::exception& cause) {
    return own_failure(500, cause.what());
  }
}

Json error_object(const Failure& failure, Dialect dialect) {
  const std::string type(usual_type(failure.status, dialect));
  if (dialect == Dialect::kAnthropic)
    return {{"type", "error"}, {"error", {{"type", type}, {"message", failure.message}}}};
  Json error = {{"code", failure.status},
                {"message", failure.message},
                {"type", failure.type.empty() ? type : failure.type},
                {"param", failure.field.empty() ? Json() : Json(failure.field)}};
  if (failure.context > 0)
    error.update({{"n_prompt_tokens", failure.prompt_tokens}, {"n_ctx", failure.context}});
  return {{"error", std::move(error)}};
}

HttpResponse error_response(const Failure& failure, Dialect dialect) {
  HttpResponse response{failure.status, dump(error_object(failure, dialect))};
  if (failure.status == 401) response.headers["WWW-Authenticate"] = "Bearer";
  if (failure.status == 429 || failure.status == 503) response.headers["Retry-After"] = "1";
  return response;
}

}  // namespace suri::server
