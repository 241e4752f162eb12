#pragma once

#include <exception>

#include "base/json.h"
#include "server/http/message.h"

namespace suri::server {

// What a client is told when its request fails. Routes throw it for what the library's errors do not say.
struct Failure {
  int status = 400;
  std::string message;
  std::string field;      // if one is to blame
  std::string type;       // by default, the usual one for the status
  int prompt_tokens = 0;  // for a prompt that does not fit the context
  int context = 0;
};

// The library's errors count as the client's, unless the system is at fault.
Failure failure_of(const std::exception_ptr& error);

enum class Dialect { kOpenAi, kAnthropic };

Json error_object(const Failure& failure, Dialect dialect);
HttpResponse error_response(const Failure& failure, Dialect dialect);

}  // namespace suri::server
