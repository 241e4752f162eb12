#include "protocol/image_bytes.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <filesystem>

#include "base/ascii.h"
#include "base/file_descriptor.h"
#include "base/text_file.h"
#include "protocol/fields.h"

namespace suri {
namespace {

constexpr std::string_view kBase64Digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

bool starts_in_any_case(std::string_view text, std::string_view start) {
  return to_lower(text.substr(0, start.size())) == start;
}

// Of either alphabet, with or without padding and line breaks.
std::string bytes_of_base64(std::string_view text, const std::string& field) {
  static constexpr int8_t kBad = -1;
  static constexpr int8_t kSpace = -2;
  static constexpr auto kValues = [] {
    std::array<int8_t, 256> values{};
    values.fill(kBad);
    for (int8_t value = 0; value < 64; ++value) values[static_cast<uint8_t>(kBase64Digits[value])] = value;
    values['-'] = values['+'];
    values['_'] = values['/'];
    values[' '] = values['\t'] = values['\r'] = values['\n'] = kSpace;
    return values;
  }();
  text = text.substr(0, text.find_last_not_of("= \t\r\n") + 1);
  std::string bytes(text.size() / 4 * 3 + 2, '\0');
  char* next = bytes.data();
  uint32_t bits = 0;
  int held = 0;
  for (const char& digit : text) {
    const int8_t value = kValues[static_cast<uint8_t>(digit)];
    if (value == kSpace) continue;
    if (value == kBad) reject(field, fmt::format("byte {} of the data is not Base64", &digit - text.data()));
    bits = bits << 6 | static_cast<uint32_t>(value);
    held += 6;
    if (held < 8) continue;
    held -= 8;
    *next++ = static_cast<char>(bits >> held);
  }
  bytes.resize(next - bytes.data());
  return bytes;
}

// The type that the URL gives is passed over, since clients often get it wrong.
std::string bytes_of_data_url(std::string_view url, const std::string& field) {
  constexpr std::string_view kEncoding = ";base64";
  const size_t comma = url.find(',');
  if (comma == url.npos || comma < kEncoding.size() ||
      !starts_in_any_case(url.substr(comma - kEncoding.size()), kEncoding))
    reject(field, "a data URL must have the form data:image/png;base64,DATA");
  return bytes_of_base64(url.substr(comma + 1), field);
}

// A percent sign that starts no escape stays.
std::string without_percent_escapes(std::string_view text) {
  std::string plain;
  for (size_t index = 0; index < text.size(); ++index) {
    uint8_t byte = 0;
    const char* digits = text.data() + index + 1;
    const bool is_escape = text[index] == '%' && index + 2 < text.size() &&
                           std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
    plain += is_escape ? static_cast<char>(byte) : text[index];
    if (is_escape) index += 2;
  }
  return plain;
}

// Opening a pipe must not wait for its writer.
constexpr int kOpenForReading = O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY;

// Closed if it is missing or outside, which look alike so that a client learns nothing of other folders.
FileDescriptor open_inside(const std::filesystem::path& folder, const std::filesystem::path& name) {
  std::error_code missing;
  const std::filesystem::path inner =
      std::filesystem::canonical(folder / name, missing).lexically_relative(folder);
  if (missing || inner.empty() || *inner.begin() == "..") return FileDescriptor();
  // The resolved path has no link, so one that is met now was put there since.
  FileDescriptor opened(open(folder.c_str(), kOpenForReading | O_DIRECTORY));
  for (const std::filesystem::path& part : inner)
    opened = FileDescriptor(openat(opened.get(), part.c_str(), kOpenForReading | O_NOFOLLOW));
  return opened;
}

FileDescriptor open_allowed(const std::string& name, const std::string& field, const ImageAccess& access) {
  if (name.find('\0') != name.npos) reject(field, "the path holds a zero byte");
  if (access.any_file) {
    FileDescriptor file(open((std::filesystem::path(access.folder) / name).c_str(), kOpenForReading));
    if (!file) throw IoError("{}: cannot open {}: {}", field, quote(name), last_system_error());
    return file;
  }
  if (access.folder.empty()) {
    reject(field,
           fmt::format("send the picture as a data URL; files are read only with {}", access.folder_setting));
  }
  const std::filesystem::path path(name);
  if (std::find(path.begin(), path.end(), "..") != path.end()) reject(field, "the path may not hold \"..\"");
  FileDescriptor file = open_inside(access.folder, path);
  if (!file)
    reject(field, fmt::format("{} is no file inside the folder of {}", quote(name), access.folder_setting));
  return file;
}

std::string bytes_of_file(const std::string& name, const std::string& field, const ImageAccess& access) {
  const FileDescriptor file = open_allowed(name, field, access);
  struct stat facts {};
  if (fstat(file.get(), &facts) != 0 || !S_ISREG(facts.st_mode))
    reject(field, fmt::format("{} is not a regular file", quote(name)));
  if (std::cmp_greater(facts.st_size, kMaxImageFileBytes))
    throw LimitError("{}: {} is larger than the limit of {} MiB", field, quote(name),
                     kMaxImageFileBytes >> 20);
  return read_stream(file.get(), field);
}

// Base64 has no full stop, which nearly every path has. A path without one starts unlike any picture.
bool is_bare_base64(std::string_view text) {
  constexpr size_t kLongestPath = 4096;
  return text.size() > kLongestPath ||
         (text.find('.') == text.npos &&
          (text.starts_with("iVBORw0KGg") || text.starts_with("/9j/") || text.starts_with("_9j_")));
}

}  // namespace

std::string image_folder_at(const std::string& path, std::string_view origin) {
  std::error_code missing;
  const std::filesystem::path folder = std::filesystem::canonical(path, missing);
  if (!std::filesystem::is_directory(folder, missing))
    throw ArgumentError("{}: {} is not a folder", origin, quote(path));
  return folder;
}

std::string data_url_of(std::string_view bytes) {
  std::string url = "data:application/octet-stream;base64,";
  for (size_t first = 0; first < bytes.size(); first += 3) {
    const std::string_view group = bytes.substr(first, 3);
    uint32_t bits = 0;
    for (size_t index = 0; index < group.size(); ++index)
      bits |= uint32_t{static_cast<uint8_t>(group[index])} << (16 - 8 * index);
    for (size_t index = 0; index < 4; ++index)
      url += index <= group.size() ? kBase64Digits[bits >> (18 - 6 * index) & 63] : '=';
  }
  return url;
}

std::string read_image_bytes(std::string_view url, const std::string& field, const ImageAccess& access) {
  constexpr std::string_view kFile = "file://";
  if (url.empty()) reject(field, "it is empty");
  if (starts_in_any_case(url, "data:")) return bytes_of_data_url(url, field);
  if (starts_in_any_case(url, kFile))
    return bytes_of_file(without_percent_escapes(url.substr(kFile.size())), field, access);
  if (const size_t colon = url.find_first_of(":/"); colon != url.npos && url.substr(colon).starts_with("://"))
    throw UnsupportedError("{}: no URL is fetched; send the picture itself, as a data URL", field);
  return is_bare_base64(url) ? bytes_of_base64(url, field) : bytes_of_file(std::string(url), field, access);
}

}  // namespace suri
