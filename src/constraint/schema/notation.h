#pragma once

#include <string_view>

namespace suri {

// What stands around a text. `open` is a phrase, and `close` is literal.
struct Quotes {
  std::string_view open;
  std::string_view close;
  bool escapes = false;  // as in JSON, and then `close` is a double quote

  // What a text without escapes must not contain: `close`, without the line ends around it.
  constexpr std::string_view stop() const {
    const std::string_view rest = close.substr(close.starts_with('\n'));
    return rest.substr(0, rest.size() - rest.ends_with('\n'));
  }
};

// How values are spelled, in the phrases of grammar.h. By default, as JSON.
struct Notation {
  std::string_view open = "{";
  Quotes key = {"~\"", "\"", true};
  std::string_view assign = "~:~";
  Quotes string = {"\"", "\"", true};
  std::string_view separator = "~,";
  std::string_view close = "~}";
  bool python_words = false;  // True, False and None count too

  // With this, the above holds only for the outermost object and its strings. Its other values stand between
  // `other`, in the inner notation.
  const Notation* inner = nullptr;
  Quotes other;
};

inline constexpr Notation kJsonNotation;

}  // namespace suri
