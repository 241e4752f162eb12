#pragma once

#include <string>

#include "download/model_request.h"
#include "download/observer.h"
#include "download/settings.h"

namespace suri::download {

// The path in the Hugging Face cache of a GGUF file (its first shard) or of a safetensors folder.
// Downloads whatever is missing, and touches no network if nothing is.
std::string fetch_model(const ModelRequest& request, const HubSettings& settings, Observer& observer);

// The same for the encoder of pictures beside a GGUF model that `fetch_model` has given. Empty if there is
// none, and with a warning if it cannot be had.
std::string fetch_projector(const ModelRequest& request, const HubSettings& settings, Observer& observer);

}  // namespace suri::download
