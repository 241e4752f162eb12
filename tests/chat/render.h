#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "base/json.h"
#include "chat/chat_template.h"

namespace suri::testing {

inline RenderedChat render_json(std::string_view source, std::string_view variables) {
  return ChatTemplate(source, "test.jinja").render(parse_json(variables, "variables"));
}

inline std::string render_text(std::string_view source, std::string_view variables = "{}") {
  return render_json(source, variables).text;
}

}  // namespace suri::testing
