#include "web/assets.h"

namespace suri::web {

std::span<const Asset> assets() { return {}; }

}  // namespace suri::web
