#pragma once

#include <memory>

#include "graph/backend.h"

namespace suri {

// The plain definition of every op, on one thread, with sums in double and no rounding of activations.
// It is the oracle for the other back ends, and far too slow for anything else.
std::unique_ptr<Backend> make_reference_backend();

}  // namespace suri
