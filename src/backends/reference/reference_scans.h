#pragma once

#include "backends/reference/reference_ops.h"

// The ops with a block of state. Each moves the block of the token's sequence on by that token.
namespace suri::reference {

Floats advance(const op::Convolve& convolve, const TokenContext& context);
Floats advance(const op::Mamba2Scan& scan, const TokenContext& context);
Floats advance(const op::DeltaNet& net, const TokenContext& context);
Floats advance(const op::MambaScan& scan, const TokenContext& context);
Floats advance(const op::Wkv& wkv, const TokenContext& context);

}  // namespace suri::reference
