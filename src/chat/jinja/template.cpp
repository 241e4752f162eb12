#include "chat/jinja/template.h"

#include <algorithm>

#include "base/error.h"
#include "base/naming_errors.h"
#include "base/utf8.h"
#include "chat/jinja/analysis.h"
#include "chat/jinja/evaluator.h"
#include "chat/jinja/parser.h"

namespace suri::jinja {
namespace {

// Runs work(line), and adds the place to any error, keeping its type.
template <class Work>
auto with_location(const std::string& name, Work work) {
  int line = 1;
  return rewording_errors(
      [&] { return work(line); },
      [&](std::string_view message) { return fmt::format("{}: line {}: {}", name, line, message); });
}

// Jinja2 turns every line end into LF, and drops the one that ends the file.
std::string normalise_source(std::string_view source) {
  std::string result;
  for (size_t i = 0; i < source.size(); ++i) {
    if (!source.substr(i).starts_with("\r\n")) result += source[i] == '\r' ? '\n' : source[i];
  }
  if (result.ends_with('\n')) result.pop_back();
  return result;
}

}  // namespace

Template::Template(std::string_view source, std::string name) : name_(std::move(name)) {
  if (source.size() > kMaxSourceBytes) {
    throw LimitError("{}: the template is larger than the limit of {} KiB", name_, kMaxSourceBytes >> 10);
  }
  const std::string text = normalise_source(source);
  syntax_ = with_location(name_, [&](int& line) {
    if (const size_t bad = find_invalid_utf8(text); bad != std::string::npos) {
      line += static_cast<int>(std::count(text.data(), text.data() + bad, '\n'));
      throw FormatError("the template is not valid UTF-8");
    }
    Syntax syntax = Parser(text, line).parse();
    analyse(syntax, line);
    return syntax;
  });
}

Text Template::render(const Table& variables, const Allowance& allowance) const {
  return with_location(name_, [&](int& line) {
    const Budget budget(allowance);
    return Evaluator(syntax_, variables, line).render();
  });
}

}  // namespace suri::jinja
