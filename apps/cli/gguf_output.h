#pragma once

#include <string>

#include "formats/gguf_writer.h"
#include "tools/gguf_content.h"

namespace suri::cli {

// Writes with a progress bar under `title`, unless it is a dry run, and lists the files on standard output.
void write_and_list(const std::string& title, const std::string& path, const GgufContent& content,
                    WriteOptions options, bool dry_run = false);

}  // namespace suri::cli
