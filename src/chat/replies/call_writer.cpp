#include "chat/replies/call_writer.h"

#include <nlohmann/json.hpp>

#include "base/hash.h"
#include "chat/replies/tool_formats.h"
#include "constraint/grammar.h"

namespace suri {

std::string write_calls(const ToolFormat& format, const Json& calls,
                        const std::function<std::string(std::string_view)>& mark) {
  std::string text;
  std::string own;  // not yet marked
  const auto write_given = [&](std::string_view given) {
    text.append(mark(std::exchange(own, {}))).append(given);
  };
  const auto write = [&](std::string_view phrase, std::string_view name = {}) {
    for (const char byte : phrase) {
      if (byte == kToolName) write_given(name);
      if (byte == kGap && (own.ends_with(':') || own.ends_with(','))) own += ' ';
      if (byte != kToolName && byte != kGap) own += byte;
    }
  };
  const auto write_quoted = [&](const Quotes& quotes, const std::string& given) {
    const std::string json = Json(given).dump();
    write(quotes.open);
    write_given(quotes.escapes ? json.substr(1, json.size() - 2) : given);
    own += quotes.close;
  };
  const Notation& notation = *format.arguments;
  for (const Json& call : calls) {
    write(&call == &calls.front() || format.between.empty() ? format.start : format.between);
    write(format.heads[0], call["function"]["name"].get<std::string>());
    write(notation.open);
    const Json& arguments = call["function"]["arguments"];
    for (const auto& [name, value] : arguments.items()) {
      if (&value != &arguments.front()) write(notation.separator);
      write_quoted(notation.key, name);
      write(notation.assign);
      value.is_string() ? write_quoted(notation.string, value.get<std::string>())
                        : write_quoted(notation.other, value.dump());
    }
    write(notation.close);
    write(format.tails[0]);
  }
  write(format.end);
  write_given({});
  return text;
}

std::string make_call_id(uint64_t seed) {
  constexpr std::string_view kSymbols = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
  std::string id;
  for (uint64_t bits = hash_bytes(&seed, sizeof seed); id.size() < kCallIdLength; bits /= kSymbols.size())
    id += kSymbols[bits % kSymbols.size()];
  return id;
}

}  // namespace suri
