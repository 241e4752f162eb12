#pragma once

#include "models/export/exporter.h"

namespace suri {

// For every architecture, after its own steps, whose keys it leaves alone.
void export_common_keys(Exporter& gguf);

}  // namespace suri
