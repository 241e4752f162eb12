#pragma once

#include <string_view>
#include <vector>

#include "chat/jinja/value.h"

namespace suri::jinja {

struct Lexeme {
  enum Kind {
    kText,
    kPrintBegin,
    kPrintEnd,
    kTagBegin,
    kTagEnd,
    kName,
    kPunctuation,
    kString,
    kNumber,
    kEnd
  };

  Kind kind;
  int line;
  std::string_view spelling;  // points into the source
  Value value;                // of text, a string or a number
};

// Splits a source whose lines end in LF, with Jinja2's trim_blocks and lstrip_blocks. The last lexeme is
// kEnd. `line` follows the work, so that the caller can say where an error arose.
std::vector<Lexeme> split_lexemes(std::string_view source, int& line);

}  // namespace suri::jinja
