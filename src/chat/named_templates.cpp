// The templates that can be asked for by name.

#include <algorithm>

#include "base/error.h"
#include "base/text_file.h"
#include "chat/chat_template.h"

namespace suri {
namespace {

struct NamedTemplate {
  std::string_view name;
  std::string_view start;
  std::string_view turn;     // for each message `m`
  std::string_view opening;  // of the reply
};

// One that has no place for a system message refuses it, and it is then told as the user's.
constexpr NamedTemplate kNamedTemplates[] = {
    {"chatml", "", R"({{ '<|im_start|>' + m.role + '\n' + m.content + '<|im_end|>\n' }})",
     R"({{ '<|im_start|>assistant\n' }})"},
    {"llama2", "",
     R"({% if m.role == 'system' %}{{ '<s>[INST] <<SYS>>\n' + m.content + '\n<</SYS>>\n\n' if loop.first else raise_exception('late system message') }})"
     R"({% elif m.role == 'assistant' %}{{ ' ' + m.content|trim + ' </s>' }})"
     R"({% else %}{{ ('' if loop.index0 == 1 and messages[0].role == 'system' else '<s>[INST] ') + m.content|trim + ' [/INST]' }}{% endif %})",
     ""},
    {"llama3", "",
     R"({{ '<|start_header_id|>' + m.role + '<|end_header_id|>\n\n' + m.content|trim + '<|eot_id|>' }})",
     R"({{ '<|start_header_id|>assistant<|end_header_id|>\n\n' }})"},
    {"llama4", "", R"({{ '<|header_start|>' + m.role + '<|header_end|>\n\n' + m.content|trim + '<|eot|>' }})",
     R"({{ '<|header_start|>assistant<|header_end|>\n\n' }})"},
    {"mistral", "",
     R"({% if m.role == 'assistant' %}{{ ' ' + m.content|trim + '</s>' }})"
     R"({% elif m.role == 'system' %}{{ '[INST] ' + m.content + '\n\n' if loop.first else raise_exception('late system message') }})"
     R"({% else %}{{ ('' if loop.index0 == 1 and messages[0].role == 'system' else '[INST] ') + m.content + '[/INST]' }}{% endif %})",
     ""},
    {"mistral-v7-tekken", "",
     R"({% if m.role == 'system' %}{{ '[SYSTEM_PROMPT]' + m.content + '[/SYSTEM_PROMPT]' }})"
     R"({% elif m.role == 'assistant' %}{{ m.content + '</s>' }}{% else %}{{ '[INST]' + m.content + '[/INST]' }}{% endif %})",
     ""},
    {"rwkv-world", "", R"({{ m.role|capitalize + ': ' + m.content|trim + '\n\n' }})", "Assistant:"},
    {"gemma", "",
     R"({% if m.role == 'system' %}{{ '<start_of_turn>user\n' + m.content|trim + '\n\n' if loop.first else raise_exception('late system message') }})"
     R"({% else %}{{ '' if loop.index0 == 1 and messages[0].role == 'system' else '<start_of_turn>' + ('model' if m.role == 'assistant' else 'user') + '\n' }})"
     R"({{ m.content|trim + '<end_of_turn>\n' }}{% endif %})",
     R"({{ '<start_of_turn>model\n' }})"},
    {"phi3", "", R"({{ '<|' + m.role + '|>\n' + m.content + '<|end|>\n' }})", R"({{ '<|assistant|>\n' }})"},
    {"deepseek", "",
     R"({% if m.role == 'system' %}{{ m.content }}{% elif m.role == 'assistant' %}{{ '### Response:\n' + m.content + '\n<|EOT|>\n' }})"
     R"({% else %}{{ '### Instruction:\n' + m.content + '\n' }}{% endif %})",
     R"({{ '### Response:\n' }})"},
    {"deepseek3", "",
     R"({% if m.role == 'system' %}{{ m.content + '\n\n' }}{% elif m.role == 'assistant' %}{{ '<｜Assistant｜>' + m.content + '<｜end▁of▁sentence｜>' }})"
     R"({% else %}{{ '<｜User｜>' + m.content }}{% endif %})",
     "<｜Assistant｜>"},
    {"bailing", "", "<role>{{ 'HUMAN' if m.role == 'user' else m.role|upper }}</role>{{ m.content }}",
     "<role>ASSISTANT</role>"},
    {"bailing-think", "", "<role>{{ 'HUMAN' if m.role == 'user' else m.role|upper }}</role>{{ m.content }}",
     "<role>ASSISTANT</role><think>"},
    {"bailing2",
     "{% if messages[0].role != 'system' %}<role>SYSTEM</role>detailed thinking off<|role_end|>{% endif %}",
     "<role>{{ 'HUMAN' if m.role == 'user' else m.role|upper }}</role>{{ m.content }}<|role_end|>",
     "<role>ASSISTANT</role>"}};

}  // namespace

bool is_template_name(std::string_view text) {
  return std::ranges::any_of(kNamedTemplates, [&](const NamedTemplate& known) { return known.name == text; });
}

ChatTemplate chat_template_from(std::string_view name_or_source, const std::string& origin) {
  if (name_or_source.find('{') != std::string_view::npos)
    return {without_byte_order_mark(name_or_source), origin};
  std::string names;
  for (const NamedTemplate& known : kNamedTemplates) {
    names += fmt::format(", {}", known.name);
    if (known.name != name_or_source) continue;
    return {fmt::format(
                "{}{{% for m in messages %}}{}{{% endfor %}}{{% if add_generation_prompt %}}{}{{% endif %}}",
                known.start, known.turn, known.opening),
            fmt::format("the template {}", known.name)};
  }
  throw ArgumentError("{}: {} is neither Jinja nor one of {}", origin, quote(name_or_source),
                      names.substr(2));
}

}  // namespace suri
