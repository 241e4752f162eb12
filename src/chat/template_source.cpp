// Where chat templates are kept.

#include <filesystem>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/text_file.h"
#include "chat/chat_template.h"
#include "formats/checkpoint.h"

namespace suri {
namespace {

// A link whose target is gone counts, so that reading it gives an error and not another template.
bool is_listed(const std::filesystem::path& file) {
  std::error_code ignored;
  return std::filesystem::exists(std::filesystem::symlink_status(file, ignored));
}

// Some converters write an empty template for a model that has none.
std::optional<ChatTemplate> parse_unless_empty(const std::string& source, const std::string& name) {
  if (source.empty()) return std::nullopt;
  return ChatTemplate(source, name);
}

// The field is a string, or a list of {"name": ..., "template": ...}.
std::optional<ChatTemplate> template_in_json(const std::string& file, bool for_tools) {
  const Json settings = read_json_file(file);
  if (!settings.is_object())
    throw FormatError("{}: expected a JSON object, not {}", file, settings.type_name());
  const auto field = settings.find("chat_template");
  if (field == settings.end() || field->is_null()) return std::nullopt;
  const std::string name = file + ": chat_template";
  if (field->is_string()) return parse_unless_empty(field->get<std::string>(), name);
  if (!field->is_array())
    throw FormatError("{}: expected a string or a list, not {}", name, field->type_name());
  const Json* chosen = nullptr;
  for (const Json& entry : *field) {
    if (!entry.contains("name") || !entry.contains("template") || !entry["template"].is_string()) {
      throw FormatError("{}: each entry needs a 'name' and a 'template' string", name);
    }
    if (entry["name"] == "default" ? chosen == nullptr : for_tools && entry["name"] == "tool_use")
      chosen = &entry["template"];
  }
  if (chosen != nullptr) return parse_unless_empty(chosen->get<std::string>(), name);
  throw FormatError("{}: none of the {} templates is named 'default'", name, field->size());
}

}  // namespace

ChatTemplate read_chat_template(const std::string& path) {
  const std::string source = read_text_file(path);
  if (source.empty()) throw FormatError("{}: the template file is empty", path);
  return {source, path};
}

std::optional<ChatTemplate> load_chat_template(const Checkpoint& checkpoint, bool for_tools) {
  if (checkpoint.format == CheckpointFormat::kGguf) {
    std::string key = "tokenizer.chat_template";
    if (for_tools && checkpoint.metadata.contains(key + ".tool_use")) key += ".tool_use";
    const std::string source = checkpoint.metadata.find<std::string>(key).value_or("");
    const std::string origin = checkpoint.path + ": " + key;
    return is_template_name(source) ? chat_template_from(source, origin) : parse_unless_empty(source, origin);
  }
  const std::filesystem::path folder = checkpoint.path;
  if (const std::string file = folder / "chat_template.jinja"; is_listed(file)) {
    return parse_unless_empty(read_text_file(file), file);
  }
  for (const char* name : {"chat_template.json", "tokenizer_config.json"}) {
    if (!is_listed(folder / name)) continue;
    if (auto found = template_in_json(folder / name, for_tools)) return found;
  }
  return std::nullopt;
}

}  // namespace suri
