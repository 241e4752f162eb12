// Where chat templates are kept.

#include "chat/template_source.h"

#include <filesystem>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/folder.h"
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

using TemplateSources = std::map<std::string, TemplateSource>;

// The field is a string, or a list of {"name": ..., "template": ...}.
TemplateSources templates_in_json(const std::string& file) {
  const Json settings = read_folder_json(file);
  if (!settings.is_object())
    throw FormatError("{}: expected a JSON object, not {}", file, settings.type_name());
  const auto field = settings.find("chat_template");
  if (field == settings.end() || field->is_null()) return {};
  const std::string name = file + ": chat_template";
  if (field->is_string()) return {{"default", {field->get<std::string>(), name}}};
  if (!field->is_array())
    throw FormatError("{}: expected a string or a list, not {}", name, field->type_name());
  TemplateSources sources;
  for (const Json& entry : *field) {
    if (!entry.contains("name") || !entry["name"].is_string() || !entry.contains("template") ||
        !entry["template"].is_string()) {
      throw FormatError("{}: each entry needs a 'name' and a 'template' string", name);
    }
    sources.emplace(entry["name"].get<std::string>(),
                    TemplateSource{entry["template"].get<std::string>(), name});
  }
  if (sources.contains("default")) return sources;
  throw FormatError("{}: none of the {} templates is named 'default'", name, field->size());
}

TemplateSources templates_in_files(const std::filesystem::path& usual) {
  TemplateSources sources = {{"default", {read_folder_text(usual), usual}}};
  std::error_code none;
  for (const auto& file : list_folder(usual.parent_path() / "additional_chat_templates", none)) {
    if (file.extension() == ".jinja")
      sources.emplace(file.stem(), TemplateSource{read_folder_text(file), file});
  }
  return sources;
}

}  // namespace

std::map<std::string, TemplateSource> folder_chat_templates(const std::string& path) {
  const std::filesystem::path folder = path;
  if (const auto usual = in_folder(folder, "chat_template.jinja"); is_listed(usual))
    return templates_in_files(usual);
  for (const char* name : {"chat_template.json", "tokenizer_config.json"}) {
    const std::filesystem::path file = in_folder(folder, name);
    if (!is_listed(file)) continue;
    TemplateSources sources = templates_in_json(file);
    if (!sources.empty() && !sources["default"].text.empty()) return sources;
  }
  return {};
}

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
  TemplateSources sources = folder_chat_templates(checkpoint.path);
  const TemplateSource& source = sources[for_tools && sources.contains("tool_use") ? "tool_use" : "default"];
  return parse_unless_empty(source.text, source.origin);
}

}  // namespace suri
