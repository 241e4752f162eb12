#pragma once

#include <histedit.h>

#include <memory>
#include <optional>
#include <string>

namespace suri::cli {

// Reads messages from the terminal, with editing and history. It draws on standard error.
class LineEditor {
 public:
  LineEditor();

  // Nothing at the end of input. A line that ends in a backslash goes on, a paste stays one message, and
  // Ctrl-C gives an empty one.
  std::optional<std::string> read();

 private:
  std::unique_ptr<History, void (*)(History*)> history_;
  std::unique_ptr<EditLine, void (*)(EditLine*)> editor_;
};

}  // namespace suri::cli
