#pragma once

#include <functional>
#include <string>

#include "base/json.h"

namespace suri {

// What a template renders as it should. Many refuse the rest, or silently leave it out.
struct TemplateAbilities {
  bool without_tools = false;
  bool first_system = false;
  bool later_system = false;
  bool any_order = false;  // of user and assistant messages
  bool lists_tools = false;
  bool calls = false;
  bool object_arguments = false;  // or they must be a JSON string
  bool null_content = false;      // beside calls, where it would write an empty one out
  bool results = false;
  bool any_ids = false;
  bool parallel_calls = false;
  bool user_after_result = false;
};

// Finds out by rendering small conversations. `render` throws for one that the template refuses.
TemplateAbilities probe_template(
    const std::function<std::string(const Json& messages, const Json& tools)>& render);

}  // namespace suri
