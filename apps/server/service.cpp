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
      engine(model, tokenizer, context_options(), options.disk),
      loaded_adapters(load_adapters(engine.context(), options.adapters)) {
  std::vector<AdapterUse> applied;
  for (const AdapterUse& use : loaded_adapters) {
    adapters.add(use.adapter);
    if (options.applies_loras || use.adapter->kind != Adapter::Kind::kLora) applied.push_back(use);
  }
  adapters.set_defaults(std::move(applied));
}

ContextOptions Service::context_options() const {
  ContextOptions context = options.context;
  context.speculation = options.drafts.build(tokenizer);
  context.vision = open_vision(options.projector, checkpoint, model);
  return context;
}

PictureReader Service::picture_reader() const {
  return {engine.vision(), options.image_access, max_length()};
}

AdapterMix Service::read_adapters(Fields& body) const {
  return adapters.read_mix(body, AdapterShelf::EmptyList::kMeansDefaults);
}

ChatFormats Service::load_formats() const {
  check_sampling(options.request.sampling, model.vocabulary);
  if (options.chat.constraint) compile_constraint(*options.chat.constraint, tokenizer);
  ChatFormats formats(checkpoint, tokenizer, options.chat_template);
  if (formats.is_made_up() && model.generates())
    log(LogLevel::kWarning,
        "the model has no chat template, so chats use chatml; --chat-template gives another");
  if (!formats.refusal().empty())
    log(LogLevel::kWarning, fmt::format("chats need --chat-template: {}", formats.refusal()));
  return formats;
}

const ChatFormat& Service::chat_format(bool has_tools) const {
  if (const ChatFormat* format = formats_.find(has_tools)) return *format;
  throw UnsupportedError("the server needs --chat-template: {}", formats_.refusal());
}

}  // namespace suri::server
