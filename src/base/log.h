#pragma once

#include <functional>
#include <string_view>

namespace suri {

enum class LogLevel { kDebug, kInfo, kWarning };

using LogSink = std::function<void(LogLevel, std::string_view line)>;

// The library never prints: without a sink, messages are dropped. Calls to the sink do not overlap.
void set_log_sink(LogSink sink);

void log(LogLevel level, std::string_view line);

}  // namespace suri
