#include <unistd.h>

#include <cstdio>
#include <iterator>
#include <optional>

#include "base/error.h"
#include "base/log.h"
#include "base/text_file.h"
#include "cli/commands.h"
#include "cli/escapes.h"
#include "cli/flags.h"
#include "cli/model_source.h"
#include "text/tokenizer.h"

namespace suri::cli {
namespace {

struct TokenizeFlags {
  ModelSource model;
  std::optional<std::string> prompt;
  std::optional<std::string> file;
  bool from_stdin = false;
  bool escape = true;
  EncodeOptions encode;
  bool ids_only = false;
  bool show_count = false;
  bool log_disable = false;

  void add_to(Flags& flags) {
    model.add_flags(flags);
    flags.section("Text");
    flags.add("-p,--prompt", prompt, "TEXT", "the text to split");
    flags.add("-f,--file", file, "FILE", "read the text from a file, keeping its line ends");
    flags.add_switch("--stdin", from_stdin, "read the text from standard input");
    flags.add_switch("--no-escape", escape, R"(leave \n, \t, \xNN and the like as they are typed)", false);
    flags.add_switch("--no-bos", encode.add_special, "add no BOS, EOS, CLS or SEP token", false);
    flags.add_switch("--no-parse-special", encode.parse_special, "read control tokens as plain text", false);
    flags.section("Output");
    flags.add_switch("--ids", ids_only, "print only the ids, as [1, 2, 3]");
    flags.add_switch("--show-count", show_count, "also print the number of tokens");
    flags.add_switch("--log-disable", log_disable, "print no warnings");
  }

  std::string read_text() const {
    if (int{prompt.has_value()} + int{file.has_value()} + int{from_stdin} != 1) {
      throw ArgumentError("give the text with exactly one of -p, -f and --stdin");
    }
    if (prompt) return *prompt;
    const std::string name = file.value_or("standard input");
    return decode_marked_text(file ? read_file(name) : read_stream(STDIN_FILENO, name), name);
  }
};

}  // namespace

int tokenize_command(const Arguments& arguments) {
  TokenizeFlags given;
  Flags flags("tokenize", "Split a text into a model's tokens.");
  given.add_to(flags);
  if (!flags.parse(arguments)) return 0;
  if (given.log_disable) set_log_sink({});

  const std::string text = given.escape ? unescape(given.read_text()) : given.read_text();
  const Checkpoint checkpoint = given.model.open();
  if (checkpoint.format != CheckpointFormat::kGguf && !given.model.overrides.empty()) {
    throw ArgumentError("--override-kv cannot change the tokenizer of a folder, only that of a GGUF file");
  }
  const Tokenizer tokenizer(checkpoint);
  const std::vector<Token> tokens = tokenizer.encode(text, given.encode);

  std::string output;
  for (const Token token : tokens) {
    if (given.ids_only) {
      fmt::format_to(std::back_inserter(output), "{}{}", output.empty() ? "" : ", ", token);
    } else {
      fmt::format_to(std::back_inserter(output), "{:6} -> '{}'\n", token, tokenizer.piece(token));
    }
  }
  if (given.ids_only) output = fmt::format("[{}]\n", output);
  if (given.show_count) output += fmt::format("Total number of tokens: {}\n", tokens.size());
  std::fwrite(output.data(), 1, output.size(), stdout);
  return 0;
}

}  // namespace suri::cli
