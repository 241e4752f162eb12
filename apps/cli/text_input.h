#pragma once

#include <unistd.h>

#include <string>

#include "base/text_file.h"

namespace suri::cli {

// A text file, or standard input for "-".
inline std::string read_text_input(const std::string& path) {
  const std::string name = "standard input";
  return path == "-" ? decode_text(read_stream(STDIN_FILENO, name), name) : read_text_file(path);
}

}  // namespace suri::cli
