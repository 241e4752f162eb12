#include "vision/vision.h"

#include "base/error.h"

namespace suri {

bool has_vision(const Checkpoint& /*checkpoint*/) { return false; }

std::shared_ptr<const Vision> build_vision(const Checkpoint& checkpoint, const Model& /*model*/,
                                           const VisionOptions& /*options*/) {
  throw UnsupportedError("{}: vision encoders are not supported", checkpoint.path);
}

}  // namespace suri
