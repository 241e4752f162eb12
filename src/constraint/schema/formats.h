#pragma once

#include "constraint/languages/texts.h"

namespace suri::constraint {

// The strings of a "format", or the usual ones among them. Nothing if the name is unknown.
std::optional<Texts> texts_of_format(std::string_view name);

}  // namespace suri::constraint
