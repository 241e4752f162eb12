#pragma once

#include <cstddef>
#include <string>

namespace suri {

inline constexpr size_t kMaxTextFileBytes = size_t{256} << 20;

// The bytes of a file or a pipe, unchanged. Throws past kMaxTextFileBytes.
std::string read_file(const std::string& path);

// The same for a descriptor that is already open; `name` is for messages.
std::string read_stream(int descriptor, const std::string& name);

// Text as people save it, as UTF-8 with LF line ends: drops a byte order mark, converts UTF-16 and
// UTF-32, and turns CRLF and CR into LF. Any other encoding is refused, naming the line.
std::string decode_text(std::string bytes, const std::string& name);

// For text whose bytes matter: drops a byte order mark and converts what has that of UTF-16 or UTF-32.
// Line ends and invalid UTF-8 stay.
std::string decode_marked_text(std::string bytes, const std::string& name);

// For the content of a file that a program has read itself.
inline std::string_view without_byte_order_mark(std::string_view text) {
  return text.substr(text.starts_with("\xEF\xBB\xBF") ? 3 : 0);
}

inline std::string read_text_file(const std::string& path) { return decode_text(read_file(path), path); }

// For a file that nobody has named, such as a model's config. A pipe is refused, since it might never end.
std::string read_folder_text(const std::string& path);

}  // namespace suri
