#include "cli/reply_printer.h"

#include <cstdio>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/log.h"
#include "cli/interrupt.h"

namespace suri::cli {
namespace {

bool write_now(std::string_view text, FILE* file = stdout) {
  return text.empty() ||
         (std::fwrite(text.data(), 1, text.size(), file) == text.size() && std::fflush(file) == 0);
}

// Arguments that were cut off are a string.
std::string call_line(const ToolCall& call) {
  const bool is_whole = Json::accept(call.arguments);
  if (!is_whole) log(LogLevel::kWarning, fmt::format("the call of {} was cut off", quote(call.name)));
  const std::string arguments = is_whole ? call.arguments : Json(call.arguments).dump();
  return fmt::format("{{\"id\": \"{}\", \"name\": \"{}\", \"arguments\": {}}}\n", call.id, call.name,
                     arguments);
}

}  // namespace

Result print_reply(Stream stream) {
  const Interrupt interrupt;
  Result reply;
  bool reasoning_line_is_open = false;

  for (Result piece; !reply.finish;) {
    if (Interrupt::happened()) stream.cancel();
    if (!stream.ready(std::chrono::milliseconds(20))) continue;
    stream.next(piece);
    write_now(piece.reasoning, stderr);
    reasoning_line_is_open |= !piece.reasoning.empty();
    if ((!piece.text.empty() || piece.finish) && std::exchange(reasoning_line_is_open, false))
      write_now("\n\n", stderr);
    if (!write_now(piece.text)) stream.cancel();
    reply.take(piece);
  }
  if (!reply.text.empty() || (!reply.error && reply.calls.empty())) write_now("\n");
  if (reply.error) std::rethrow_exception(reply.error);
  for (const ToolCall& call : reply.calls) write_now(call_line(call));
  return reply;
}

}  // namespace suri::cli
