#pragma once

#include <map>
#include <string>

namespace suri {

struct TemplateSource {
  std::string text;
  std::string origin;  // the file, or its field, for messages
};

// A Hugging Face folder's templates, unparsed, by name. If there are any, one is "default".
std::map<std::string, TemplateSource> folder_chat_templates(const std::string& path);

}  // namespace suri
