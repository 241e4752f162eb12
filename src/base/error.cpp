#include "base/error.h"

#include <cerrno>
#include <system_error>

#include "base/utf8.h"

namespace suri {

bool is_loss_of_device(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const DeviceLostError&) {
    return true;
  } catch (...) {
    return false;
  }
}

std::string quote(std::string_view text) {
  constexpr size_t kMaxBytes = 120;
  std::string result = "'";
  while (!text.empty() && result.size() < kMaxBytes) {
    const Utf8Char next = decode_utf8(text);
    const bool control = next.code < 0x20 || (next.code >= 0x7F && next.code < 0xA0);
    for (const char byte : text.substr(0, next.size)) {
      if (next.valid && !control) {
        result += byte;
      } else {
        result += fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
      }
    }
    text.remove_prefix(next.size);
  }
  return result + (text.empty() ? "'" : "...'");
}

std::string last_system_error() { return std::generic_category().message(errno); }

}  // namespace suri
