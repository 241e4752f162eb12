#include "cli/escapes.h"

#include <charconv>
#include <cstdint>

namespace suri::cli {

std::string unescape(std::string_view text) {
  constexpr std::string_view kNames = "ntr'\"\\";
  constexpr std::string_view kMeanings = "\n\t\r'\"\\";
  std::string result;
  while (!text.empty()) {
    const size_t named = text.size() > 1 && text[0] == '\\' ? kNames.find(text[1]) : std::string_view::npos;
    uint8_t byte = 0;
    if (named != std::string_view::npos) {
      result += kMeanings[named];
      text.remove_prefix(2);
    } else if (text.size() >= 4 && text.starts_with("\\x") &&
               std::from_chars(text.data() + 2, text.data() + 4, byte, 16).ptr == text.data() + 4) {
      result += static_cast<char>(byte);
      text.remove_prefix(4);
    } else {
      result += text[0];
      text.remove_prefix(1);
    }
  }
  return result;
}

}  // namespace suri::cli
