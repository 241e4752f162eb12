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

// Throws for a conversation that the template refuses.
using ProbeRenderer = std::function<std::string(const Json& messages, const Json& tools)>;

// Finds out by rendering small conversations.
TemplateAbilities probe_template(const ProbeRenderer& render);

// Whether, in a message of this role, the template writes `placeholder` for a part of the type "image".
bool probe_pictures(const ProbeRenderer& render, const TemplateAbilities& can, const std::string& role,
                    std::string_view placeholder);

}  // namespace suri
