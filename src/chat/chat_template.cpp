#include "chat/chat_template.h"

#include <algorithm>

#include "chat/jinja/template.h"
#include "chat/variables.h"

namespace suri {

struct ChatTemplate::Parsed : jinja::Template {
  Parsed(std::string_view text, std::string name) : Template(text, std::move(name)), source(text) {}

  std::string source;
};

ChatTemplate::ChatTemplate(std::string_view source, std::string name)
    : parsed_(std::make_shared<Parsed>(source, std::move(name))) {}

std::string_view ChatTemplate::source() const { return parsed_->source; }

RenderedChat ChatTemplate::render(const Json& variables, int64_t most_steps) const {
  TemplateVariables input = import_variables(variables);
  input.allowance.steps = std::min(input.allowance.steps, most_steps);
  const jinja::Text output = parsed_->render(input.table, input.allowance);
  RenderedChat chat{.text = std::string(output.view())};
  size_t offset = 0;
  output.for_each_run([&](std::string_view bytes, jinja::Origin origin) {
    if (origin != jinja::kFromTemplate) chat.spans.push_back({{offset, offset + bytes.size()}, origin});
    offset += bytes.size();
  });
  return chat;
}

RenderedChat slice_of(const RenderedChat& chat, ByteRange bytes) {
  RenderedChat slice{chat.text.substr(bytes.begin, bytes.end - bytes.begin)};
  const auto within = [&](size_t offset) { return std::clamp(offset, bytes.begin, bytes.end) - bytes.begin; };
  auto span = std::ranges::partition_point(
      chat.spans, [&](const MessageSpan& earlier) { return earlier.bytes.end <= bytes.begin; });
  for (; span != chat.spans.end() && span->bytes.begin < bytes.end; ++span)
    slice.spans.push_back({{within(span->bytes.begin), within(span->bytes.end)}, span->message});
  return slice;
}

}  // namespace suri
