#include "engine/speculation/options.h"

namespace suri {

std::shared_ptr<const Model> build_draft_model(const Checkpoint& checkpoint, const Tokenizer& /*tokenizer*/) {
  return std::make_shared<const Model>(build_model(checkpoint));
}

}  // namespace suri
