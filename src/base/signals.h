#pragma once

namespace suri {

// For the library's own threads. A program's handlers expect to run on its own, and to interrupt its reads.
void leave_signals_to_other_threads();

}  // namespace suri
