#include <cstdio>
#include <nlohmann/json.hpp>
#include <optional>

#include "base/error.h"
#include "cli/chat_flags.h"
#include "cli/commands.h"
#include "cli/flags.h"
#include "cli/model_source.h"
#include "text/tokenizer.h"

namespace suri::cli {

int template_command(const Arguments& arguments) {
  ModelSource model;

  std::string variables_file;
  Flags flags("template", "Render a chat template, and print the text unchanged.");
  flags.add("--variables", variables_file, "JSON_FILE", "an object with messages, tools and other variables");
  const TemplateFlags template_flags(flags);
  model.add_flags(flags);
  if (!flags.parse(arguments)) return 0;
  std::optional<ChatTemplate> chat_template = template_flags.read();
  if (!chat_template && !model.given()) {
    throw ArgumentError(
        "name a template with --chat-template or --chat-template-file, or a model with -m or -hf");
  }
  if (variables_file.empty()) throw ArgumentError("name the template's variables with --variables JSON_FILE");

  Json variables = read_json_file(variables_file);
  if (!variables.is_object()) {
    throw FormatError("{}: expected a JSON object such as {{\"messages\": [...]}}, not {}", variables_file,
                      variables.type_name());
  }

  if (model.given()) {
    const Checkpoint checkpoint = model.open();
    if (!chat_template) chat_template = load_chat_template(checkpoint);
    if (!chat_template)
      throw ArgumentError("{}: the model has no chat template; name one with --chat-template-file",
                          checkpoint.path);
    add_token_variables(variables, Tokenizer(checkpoint));
  }
  const std::string text = chat_template.value().render(variables).text;
  std::fwrite(text.data(), 1, text.size(), stdout);
  return 0;
}

}  // namespace suri::cli
