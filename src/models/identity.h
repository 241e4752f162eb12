#pragma once

#include <string>

#include "models/model.h"

namespace suri {

// The checkpoint's keys and the options that may change what it computes, as lines of text.
// State files are bound to this text, so it is made from what the user gave, never from how suri reads it,
// and its form must not change.
std::string describe_identity(const Checkpoint& checkpoint, const ModelOptions& options);

// A hash of such a text and of three rows of each tensor. Training changes all of a tensor, so that tells
// models apart without reading them whole.
uint64_t sample_identity(std::string text, std::span<const Tensor> tensors);

}  // namespace suri
