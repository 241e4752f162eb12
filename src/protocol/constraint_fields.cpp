#include "protocol/constraint_fields.h"

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/text_file.h"

namespace suri {
namespace {

// Some clients send a schema as a text of JSON.
Constraint schema_constraint(const Json& schema, std::string field) {
  return {Constraint::Kind::kJsonSchema, schema.is_string() ? schema.get<std::string>() : dump(schema),
          std::move(field)};
}

// Chat completions have the schema one level deeper than the other protocols.
void add_format(Fields format, std::vector<Constraint>& given) {
  if (format.json().empty()) return;
  const auto type = format.get<std::string>("type");
  if (type == "text") return;
  if (type != "json_object" && type != "json_schema")
    reject(format.name("type"),
           fmt::format("expected text, json_object or json_schema, not {}", quote(type)));
  Fields holder = format.find("json_schema") != nullptr ? format.object("json_schema") : format;
  const bool has_schema = holder.find("schema") != nullptr || type == "json_schema";
  given.push_back(schema_constraint(has_schema ? holder.require("schema") : Json{{"type", "object"}},
                                    holder.name("schema")));
}

std::vector<std::string> read_triggers(Fields& body) {
  constexpr int kLastLiteralType = 1;  // of llama-server's token, word, pattern and whole pattern
  constexpr size_t kMaxTriggers = 64;
  std::vector<Fields> listed = body.objects("grammar_triggers");
  if (!body.get("grammar_lazy", false)) return {};
  if (listed.empty() || listed.size() > kMaxTriggers)
    reject("grammar_triggers", fmt::format("a lazy grammar needs from 1 to {}", kMaxTriggers));
  std::vector<std::string> triggers;
  for (Fields& trigger : listed) {
    if (trigger.get("type", 0) > kLastLiteralType)
      reject(trigger.name("type"), "only tokens (0) and words (1) can be triggers");
    triggers.push_back(trigger.get<std::string>("value"));
  }
  return triggers;
}

}  // namespace

std::optional<Constraint> read_constraint(Fields& body, const std::optional<Constraint>& usual) {
  std::vector<Constraint> given;
  const auto grammar = body.optional<std::string>("grammar");
  if (grammar && !grammar->empty())
    given.push_back({Constraint::Kind::kGbnf, std::string(without_byte_order_mark(*grammar)), "grammar"});
  if (const auto regex = body.optional<std::string>("regex"))
    given.push_back({Constraint::Kind::kRegex, *regex, "regex"});
  if (const Json* schema = body.find("json_schema"))
    given.push_back(schema_constraint(*schema, "json_schema"));
  add_format(body.object("response_format"), given);
  add_format(body.object("output_format"), given);
  add_format(body.object("output_config").object("format"), given);
  add_format(body.object("text").object("format"), given);
  if (given.size() > 1)
    reject(given[1].name, fmt::format("it cannot go with {}; give only one constraint", given[0].name));
  if (given.empty() && !grammar && usual) given.push_back(*usual);
  std::vector<std::string> triggers = read_triggers(body);
  if (given.empty()) return std::nullopt;
  if (!triggers.empty()) given[0].triggers = std::move(triggers);
  return std::move(given[0]);
}

}  // namespace suri
