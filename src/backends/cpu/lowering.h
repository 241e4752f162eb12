#pragma once

#include "backends/cpu/stage.h"

namespace suri::cpu {

// Fuses a pass's nodes into stages. The output's buffer is given no bytes: the caller's memory takes its
// place.
Schedule lower(const Pass& pass, const Program& program, const Weights& weights, const Capacity& capacity,
               int threads, InputTallies* tallies);

}  // namespace suri::cpu
