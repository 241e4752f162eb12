#include "server/service.h"

#include <ctime>

#include "base/error.h"
#include "base/log.h"

namespace suri::server {

Service::Service(Checkpoint opened, ServiceOptions given)
    : options(std::move(given)),
      checkpoint(std::move(opened)),
      model(build_model(checkpoint, options.model)),
      tokenizer(checkpoint),
      infill(checkpoint, tokenizer, options.suffix_first),
      rerank(checkpoint, tokenizer),
      started(std::time(nullptr)),
      slots(options.context.parallel),
      formats_(load_formats()),
      engine(model, tokenizer, options.context, options.disk) {}

bool Service::generates() const {
  return model.program.passes.contains(PassId::kLogits) && (!model.bidirectional || model.decoder_start);
}

// A template of the model's own that cannot be read spoils only the chats.
Service::Formats Service::load_formats() const {
  check_sampling(options.request.sampling, model.vocabulary);
  if (options.chat.constraint) compile_constraint(*options.chat.constraint, tokenizer);
  if (options.chat_template) return {ChatFormat(*options.chat_template, tokenizer)};
  try {
    const std::optional<ChatTemplate> usual = load_chat_template(checkpoint);
    const std::optional<ChatTemplate> for_tools = load_chat_template(checkpoint, true);
    if (!usual && generates())
      log(LogLevel::kWarning,
          "the model has no chat template, so chats use chatml; --chat-template gives another");
    Formats formats{
        ChatFormat(usual ? *usual : chat_template_from("chatml", "the default template"), tokenizer)};
    if (for_tools && (!usual || for_tools->source() != usual->source()))
      formats.for_tools.emplace(*for_tools, tokenizer);
    return formats;
  } catch (const Error& error) {
    log(LogLevel::kWarning, fmt::format("chats need --chat-template: {}", error.what()));
    return {.refusal = error.what()};
  }
}

const ChatFormat& Service::chat_format(bool has_tools) const {
  if (!formats_.usual) throw UnsupportedError("the server needs --chat-template: {}", formats_.refusal);
  return has_tools && formats_.for_tools ? *formats_.for_tools : *formats_.usual;
}

}  // namespace suri::server
