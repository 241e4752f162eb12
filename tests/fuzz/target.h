#pragma once

#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

// What the fuzzer and the tests share: each parser as a function from bytes to a verdict.
namespace suri::fuzz {

using Inputs = std::vector<std::string>;

// An input's first line says what the rest is for, such as the fixture that it replaces.
struct Sample {
  explicit Sample(std::string_view input);

  std::string label;
  std::string body;
};

inline std::string labelled(std::string_view label, std::string_view body) {
  return std::string(label).append("\n").append(body);
}

struct Target {
  std::string_view name;
  Inputs (*seeds)();  // from the fixtures
  void (*run)(const Sample&);
};

std::span<const Target> targets();

// A result that breaks a promise.
class Finding : public std::logic_error {
  using std::logic_error::logic_error;
};

inline void require(bool promise, const char* what) {
  if (!promise) throw Finding(what);
}

// Returns the message if the input is refused, and otherwise nothing. Throws whatever is not one of the
// library's errors, and a Finding for a message that is not one line of text.
std::string refusal_of(const Target& target, std::string_view input);

// Replaces the file without truncating it, which makes some file systems flush.
std::string write_scratch_file(std::string_view name, std::string_view bytes);

// The fixtures whose paths end so, from `folder` down and in order, as paths within the fixtures.
Inputs fixtures_ending(std::string_view folder, std::string_view end);

extern const Target kGgufTarget, kFolderTarget, kTokenizerTarget, kJinjaTarget, kGbnfTarget, kRegexTarget,
    kSchemaTarget, kReplyTarget, kStateTarget, kRequestTarget, kImageTarget;

}  // namespace suri::fuzz
