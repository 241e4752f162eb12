#pragma once

#include "protocol/fields.h"

// The fields of other servers that no route reads.
namespace suri::server {

// Refuses one that would change the result, unless it has the value that turns it off.
void refuse_unimplemented(Fields& body);

// For the rest of those that were not read. Each name is logged once.
void warn_of_unknown(const Fields& body);

}  // namespace suri::server
