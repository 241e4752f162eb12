#include <algorithm>

#include "base/error.h"
#include "cli/commands.h"
#include "cli/constraint_flags.h"
#include "cli/escapes.h"
#include "cli/model_source.h"
#include "cli/text_input.h"
#include "constraint/matcher.h"
#include "text/detokenizer.h"

namespace suri::cli {

int match_command(const Arguments& arguments) {
  Flags flags("match", "Say for each line of a text whether a constraint lets a model write it.");
  std::string file = "-";
  bool escapes = false;
  flags.add("-f,--file", file, "FILE", "the lines (default: standard input)");
  flags.add_switch("-e,--escape", escapes, R"(read \n and the like in them)");
  const ConstraintFlags constraint_flags(flags);
  ModelSource model;
  flags.section("Model");
  model.add_flags(flags);
  if (!flags.parse(arguments)) return 0;
  const std::optional<Constraint> constraint = constraint_flags.read();
  if (!constraint) throw ArgumentError("give a constraint, such as --grammar-file or --json-schema-file");

  const Tokenizer tokenizer(model.open());
  const std::shared_ptr<const Grammar> grammar = compile_constraint(*constraint, tokenizer);
  const TokenIndex index(tokenizer);
  Matcher matcher(*grammar, index, Detokenizer(tokenizer).drops_space());
  const auto matches = [&](const std::string& line, bool parse_special) {
    matcher.rewind();
    for (const Token token : tokenizer.encode(line, {.add_special = false, .parse_special = parse_special})) {
      if (!matcher.allowed().contains(token)) return false;
      matcher.accept(token);
    }
    return matcher.is_complete();
  };
  const std::string text = read_text_input(file);
  for (size_t start = 0, end = 0; start < text.size(); start = end + 1) {
    end = std::min(text.find('\n', start), text.size());
    const std::string line =
        escapes ? unescape(text.substr(start, end - start)) : text.substr(start, end - start);
    // A control token's spelling may be meant as text, or as the token that a grammar names.
    fmt::print("{}\n", matches(line, false) || matches(line, true) ? "accept" : "reject");
  }
  return 0;
}

}  // namespace suri::cli
