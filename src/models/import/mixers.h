#pragma once

#include "models/import/importer.h"

namespace suri {

// The tensors of the recurrent layers under `module`, such as "layers.#.mamba".
void import_mamba(Importer& hf, const std::string& module);
void import_mamba2(Importer& hf, const std::string& module, int64_t groups);
void import_delta_net(Importer& hf, const std::string& module);

// A stack under "backbone", with one norm and one mixer in each layer.
void import_backbone(Importer& hf, bool tied_by_default);

}  // namespace suri
