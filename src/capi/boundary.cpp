#include "capi/boundary.h"

#include <unistd.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/log.h"
#include "base/utf8.h"

struct suri_buffer final : suri::capi::Handle {
  explicit suri_buffer(std::string_view bytes)
      : size(bytes.size()), blocks(bytes.size() / sizeof(std::max_align_t) + 1) {
    *std::ranges::copy(bytes, reinterpret_cast<char*>(blocks.data())).out = '\0';
  }

  size_t size;
  std::vector<std::max_align_t> blocks;
};

namespace suri::capi {
namespace {

// Of a fixed size, so that reporting a lack of memory needs none.
thread_local char last_error[2048];

suri_status report(suri_status status, std::string_view message) {
  size_t size = std::min(message.size(), sizeof last_error - 1);
  while (size > 0 && size < message.size() && continues_character(message[size])) --size;
  last_error[message.copy(last_error, size)] = '\0';
  std::replace_if(
      last_error, last_error + size, [](char byte) { return byte == '\n' || byte == '\r'; }, ' ');
  return status;
}

}  // namespace

Handle::Handle(Threads threads) : process_(threads == Threads::kShared ? getpid() : 0) {}

bool Handle::is_inherited() const { return process_ != 0 && process_ != getpid(); }

// A child would wait for ever for threads that it does not have, so it keeps the memory.
void Handle::release() const {
  if (--references_ == 0 && !is_inherited()) delete this;
}

suri_status report_current_exception() noexcept {
  try {
    throw;
  } catch (const ArgumentError& error) {
    return report(SURI_ERROR_ARGUMENT, error.what());
  } catch (const Json::exception& error) {
    return report(SURI_ERROR_ARGUMENT, error.what());
  } catch (const FormatError& error) {
    return report(SURI_ERROR_FORMAT, error.what());
  } catch (const UnsupportedError& error) {
    return report(SURI_ERROR_UNSUPPORTED, error.what());
  } catch (const LimitError& error) {
    return report(SURI_ERROR_LIMIT, error.what());
  } catch (const std::bad_alloc&) {
    return report(SURI_ERROR_LIMIT, "out of memory");
  } catch (const IoError& error) {
    return report(SURI_ERROR_IO, error.what());
  } catch (const CancelledError& error) {
    return report(SURI_ERROR_CANCELLED, error.what());
  } catch (const ClosedError& error) {
    return report(SURI_ERROR_CLOSED, error.what());
  } catch (const std::exception& error) {
    return report(SURI_ERROR_OTHER, error.what());
  } catch (...) {
    return report(SURI_ERROR_OTHER, "a callback threw an exception");
  }
}

size_t check_struct_size(const void* given, size_t least, size_t known, std::string_view name) {
  constexpr size_t kMostBytes = 4096;
  const size_t size = *static_cast<const size_t*>(given);
  if (size < least || size > kMostBytes || size % sizeof(size_t) != 0)
    throw ArgumentError("{}.size: it must be the size of the struct, not {}", name, size);
  const auto* bytes = static_cast<const char*>(given);
  if (size > known && std::any_of(bytes + known, bytes + size, [](char byte) { return byte != 0; }))
    throw UnsupportedError("{}: it sets a field that version " SURI_VERSION " of suri does not have", name);
  return std::min(size, known);
}

std::function<void(float)> progress_of(suri_progress_callback callback, void* data) {
  if (callback == nullptr) return {};
  return [=](float done) {
    if (!callback(done, data)) throw CancelledError("the work was cancelled");
  };
}

suri_buffer* buffer_of(std::string_view bytes) { return new suri_buffer(bytes); }
suri_buffer* json_buffer(const Json& value) { return buffer_of(dump(value)); }

}  // namespace suri::capi

using suri::capi::Handle;

const char* suri_last_error() { return suri::capi::last_error; }
const char* suri_version() { return SURI_VERSION; }
int32_t suri_abi_version() { return SURI_ABI_VERSION; }

void suri_retain(const void* handle) {
  if (handle != nullptr) static_cast<const Handle*>(handle)->retain();
}

void suri_release(const void* handle) {
  if (handle != nullptr) static_cast<const Handle*>(handle)->release();
}

const void* suri_buffer_data(const suri_buffer* buffer) { return buffer ? buffer->blocks.data() : nullptr; }
size_t suri_buffer_size(const suri_buffer* buffer) { return buffer ? buffer->size : 0; }

void suri_set_log_callback(suri_log_callback callback, void* data) {
  if (callback == nullptr) return suri::set_log_sink({});
  suri::set_log_sink([=](suri::LogLevel level, std::string_view line) {
    callback(static_cast<suri_log_level>(level), std::string(line).c_str(), data);
  });
}

// The shared library is linked with this in place of __cxa_atexit. Its static objects are then never
// destroyed, so a process can exit while an engine's threads still use them.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" [[gnu::weak]] int __wrap___cxa_atexit(void (* /*destructor*/)(void*), void* /*object*/,
                                                 void* /*library*/) {
  return 0;
}
