#pragma once

#include <string_view>

#include "base/mapped_file.h"

namespace suri {

inline std::string_view text_of(const MappedFile& file) {
  return {reinterpret_cast<const char*>(file.bytes().data()), file.bytes().size()};
}

// Throws a FormatError that says what a file holds in place of `format`, and what to do about it.
[[noreturn]] void throw_wrong_file(const MappedFile& file, std::string_view format);

}  // namespace suri
