#pragma once

#include "base/json.h"
#include "chat/jinja/dict.h"

namespace suri {

// A template's input, with users' strings marked by their origin, and what a template may spend on it.
struct TemplateVariables {
  jinja::Table table;
  jinja::Allowance allowance;
};

// `variables` must be an object.
TemplateVariables import_variables(const Json& variables);

}  // namespace suri
