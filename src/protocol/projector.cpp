#include "protocol/projector.h"

#include "base/log.h"

namespace suri {

std::shared_ptr<const Vision> open_vision(const ProjectorChoice& choice, const Checkpoint& checkpoint,
                                          const Model& model) {
  const VisionOptions& sizes = choice.sizes;
  check_vision_options(sizes);
  try {
    if (!choice.path.empty()) return build_vision(open_checkpoint(choice.path), model, sizes);
    return choice.uses_own && has_vision(checkpoint) ? build_vision(checkpoint, model, sizes) : nullptr;
  } catch (const Error& error) {
    const bool is_asked_for =
        (!choice.path.empty() && !choice.is_optional) || sizes.least_tokens > 0 || sizes.most_tokens > 0;
    if (is_asked_for) throw;
    log(LogLevel::kWarning, fmt::format("the model will read no pictures: {}", error.what()));
    return nullptr;
  }
}

}  // namespace suri
