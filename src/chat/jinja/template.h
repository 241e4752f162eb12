#pragma once

#include <string>
#include <string_view>

#include "chat/jinja/dict.h"
#include "chat/jinja/syntax.h"

namespace suri::jinja {

// Jinja2 as transformers sets it up for chat templates. Immutable, and safe to share between threads.
// Every error starts with `name` and the line.
class Template {
 public:
  Template(std::string_view source, std::string name);

  Text render(const Table& variables, const Allowance& allowance) const;

 private:
  std::string name_;
  Syntax syntax_;
};

}  // namespace suri::jinja
