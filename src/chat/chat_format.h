#pragma once

#include "chat/chat_template.h"
#include "chat/history/abilities.h"
#include "chat/history/chat_image.h"
#include "chat/replies/reply.h"
#include "constraint/constraint.h"
#include "text/prompt_size.h"

namespace suri {

struct ChatOptions {
  std::optional<Constraint> constraint;  // on the answer, which follows any reasoning
  bool splits_reasoning = true;
  bool repeats_prefill = false;   // the result starts with it
  bool takes_prefill = true;      // or a last message by the assistant is a whole turn
  std::optional<int64_t> now;     // the template's clock, in seconds since 1970
  std::string image_placeholder;  // Vision::placeholder(); without it, pictures are refused
  int context = kAnyContext;      // bounds the text of the prompt
};

struct PreparedChat {
  RenderedChat prompt;
  std::shared_ptr<const Grammar> grammar;  // null if any reply will do
  std::shared_ptr<const ReplySyntax> syntax;
  bool continues_text = false;    // the reply carries on a prefilled one
  std::vector<ChatImage> images;  // in the order of the prompt
};

// A template, and what follows from it: the histories that it takes, and how its model reasons and calls
// tools. Immutable, and safe to share between threads.
class ChatFormat {
 public:
  // The tokenizer must outlive it.
  ChatFormat(ChatTemplate chat_template, const Tokenizer& tokenizer);

  const ChatTemplate& chat_template() const { return template_; }
  const TemplateAbilities& abilities() const { return abilities_; }
  const ToolFormat& tool_format() const { return *format_; }

  // `request` is in OpenAI's form. It reads `messages`, `tools`, `tool_choice`, `parallel_tool_calls` and
  // `chat_template_kwargs`. A last message by the assistant, unless it has calls, is the start of the reply.
  PreparedChat prepare(const Json& request, const ChatOptions& options = {}) const;

 private:
  RenderedChat render(const Json& messages, const Json& tools, const Json& arguments,
                      int64_t most_steps = INT64_MAX) const;
  RenderedChat render_listing(const Json& messages, const Json& tools, const Json& arguments) const;
  PreparedChat render_fitted(Json messages, const Json& tools, const Json& arguments,
                             std::vector<ChatImage> images, const std::string& placeholder) const;
  ProbeRenderer probe_renderer() const;

  ChatTemplate template_;
  const Tokenizer* tokenizer_;
  const ToolFormat* format_;
  const ReasoningStyle* reasoning_;
  bool needs_tool_list_ = false;  // even if it is empty
  bool needs_parts_ = false;      // it shows no content that is a string
  TemplateAbilities abilities_;
};

}  // namespace suri
