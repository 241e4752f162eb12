#pragma once

#include "chat/jinja/syntax.h"

namespace suri::jinja {

// Settles what Jinja2 settles before it runs a template: each scope's hidden names, and what each macro
// takes. Refuses a `break` outside a loop, and an unknown filter or test unless a condition guards it.
void analyse(Syntax& syntax, int& line);

}  // namespace suri::jinja
