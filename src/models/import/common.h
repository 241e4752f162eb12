#pragma once

#include "models/import/importer.h"

// Steps that encoders and decoders share.
namespace suri {

// The function of the feed-forward layers.
void import_activation(Importer& hf, std::string_view config_key);

// Refuses any other entry in layer_types.
void require_layer_types(const Importer& hf, std::initializer_list<std::string_view> known);

// The layer `name`, if it classifies whole texts; one that labels tokens is dropped. True if it is kept.
bool import_classifier(Importer& hf, const std::string& name);

// For norms whose gain is stored as its distance from 1, named as after their move and without ".weight".
void add_one_to_gains(Importer& hf, std::initializer_list<std::string_view> norms);

}  // namespace suri
