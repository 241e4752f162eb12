#include "base/text_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <optional>
#include <string_view>

#include "base/error.h"
#include "base/file_descriptor.h"
#include "base/utf8.h"

namespace suri {
namespace {

using namespace std::string_view_literals;

struct WideEncoding {
  std::string_view mark;
  size_t unit_bytes;
  bool big_endian;
};

constexpr WideEncoding kWideEncodings[] = {{"\xFF\xFE\0\0"sv, 4, false},
                                           {"\0\0\xFE\xFF"sv, 4, true},
                                           {"\xFF\xFE"sv, 2, false},
                                           {"\xFE\xFF"sv, 2, true}};

std::optional<WideEncoding> detect_wide_encoding(std::string_view bytes) {
  for (const WideEncoding& encoding : kWideEncodings) {
    if (bytes.starts_with(encoding.mark)) return encoding;
  }
  // UTF-16 without a mark shows as a zero in every second byte of Latin text.
  const std::string_view start = bytes.substr(0, 256);
  std::array<size_t, 2> zeros{};
  for (size_t i = 0; i < start.size(); ++i) zeros[i % 2] += start[i] == 0;
  if (bytes.size() % 2 == 0 && std::max(zeros[0], zeros[1]) > start.size() / 4) {
    return WideEncoding{"", 2, zeros[0] > zeros[1]};
  }
  return std::nullopt;
}

std::string narrow(std::string_view bytes, const WideEncoding& encoding, const std::string& name) {
  const size_t width = encoding.unit_bytes;
  size_t offset = encoding.mark.size();
  const auto next_unit = [&] {
    if (bytes.size() - offset < width)
      throw FormatError("{}: UTF-{} text ends inside a character", name, width * 8);
    char32_t unit = 0;
    for (size_t i = 0; i < width; ++i) {
      unit =
          unit << 8 | static_cast<unsigned char>(bytes[offset + (encoding.big_endian ? i : width - 1 - i)]);
    }
    offset += width;
    return unit;
  };
  std::string text;
  while (offset < bytes.size()) {
    char32_t code = next_unit();
    if (width == 2 && code >> 10 == 0xD800 >> 10) {
      const char32_t low = next_unit();
      if (low >> 10 == 0xDC00 >> 10) code = 0x10000 + ((code & 0x3FF) << 10 | (low & 0x3FF));
    }
    if (code > 0x10FFFF || code >> 11 == 0xD800 >> 11) {
      throw FormatError("{}: not valid UTF-{} before byte {}", name, width * 8, offset);
    }
    append_utf8(text, code);
  }
  return text;
}

void normalise_line_ends(std::string& text) {
  size_t kept = text.find('\r');
  if (kept == std::string::npos) return;
  for (size_t i = kept; i < text.size(); ++i) {
    if (text[i] == '\r' && text[i + 1] == '\n') continue;
    text[kept++] = text[i] == '\r' ? '\n' : text[i];
  }
  text.resize(kept);
}

}  // namespace

std::string read_stream(int descriptor, const std::string& name) {
  const auto check_size = [&](uint64_t size) {
    if (size > kMaxTextFileBytes)
      throw LimitError("{}: larger than the limit of {} MiB for text", name, kMaxTextFileBytes >> 20);
  };
  std::string bytes;
  if (struct stat status{}; fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode)) {
    const auto left =
        static_cast<uint64_t>(std::max<off_t>(status.st_size - lseek(descriptor, 0, SEEK_CUR), 0));
    check_size(left);
    bytes.reserve(left);
  }
  std::array<char, 1 << 16> chunk;
  while (const ssize_t count = read(descriptor, chunk.data(), chunk.size())) {
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) throw IoError("{}: cannot read: {}", name, last_system_error());
    check_size(bytes.size() + count);
    bytes.append(chunk.data(), count);
  }
  return bytes;
}

std::string read_file(const std::string& path) {
  const FileDescriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) throw IoError("{}: cannot open: {}", path, last_system_error());
  return read_stream(file.get(), path);
}

std::string read_folder_text(const std::string& path) {
  if (struct stat status{}; stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode))
    throw IoError("{}: cannot open: not a regular file", path);
  return read_text_file(path);
}

std::string decode_marked_text(std::string bytes, const std::string& name) {
  const auto encoding = detect_wide_encoding(bytes);
  if (encoding && !encoding->mark.empty()) return narrow(bytes, *encoding, name);
  if (bytes.starts_with("\xEF\xBB\xBF")) bytes.erase(0, 3);
  return bytes;
}

std::string decode_text(std::string bytes, const std::string& name) {
  if (const auto encoding = detect_wide_encoding(bytes)) bytes = narrow(bytes, *encoding, name);
  size_t marks = 0;  // bytes; an editor may have added a mark to a text that had one
  while (bytes.compare(marks, 3, "\xEF\xBB\xBF") == 0) marks += 3;
  bytes.erase(0, marks);
  normalise_line_ends(bytes);
  if (const size_t bad = find_invalid_utf8(bytes); bad != std::string::npos) {
    const auto line = 1 + std::count(bytes.data(), bytes.data() + bad, '\n');
    throw FormatError("{}: line {}: byte 0x{:02X} is not UTF-8; save the file as UTF-8", name, line,
                      static_cast<unsigned char>(bytes[bad]));
  }
  return bytes;
}

}  // namespace suri
