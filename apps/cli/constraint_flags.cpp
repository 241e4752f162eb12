#include "cli/constraint_flags.h"

#include "base/error.h"
#include "base/text_file.h"

namespace suri::cli {

ConstraintFlags::ConstraintFlags(Flags& flags) {
  flags.section("Constraints (one at most)");
  flags.add("--grammar", grammar_, "GBNF", "the text must follow this grammar");
  flags.add("--grammar-file", grammar_file_, "FILE", "the same from a file");
  flags.add("-j,--json-schema", schema_, "JSON", "the text must be JSON that is valid under this schema");
  flags.add("-jf,--json-schema-file", schema_file_, "FILE", "the same from a file");
  flags.add("--regex", regex_, "PATTERN", "the whole text must match");
  flags.add("--grammar-trigger", triggers_, "TEXT", "leave the text free until this comes (repeatable)");
}

std::optional<Constraint> ConstraintFlags::read() const {
  using Kind = Constraint::Kind;
  std::vector<Constraint> given;
  if (grammar_) given.push_back({Kind::kGbnf, *grammar_, "--grammar"});
  if (grammar_file_) given.push_back({Kind::kGbnf, read_text_file(*grammar_file_), *grammar_file_});
  if (schema_) given.push_back({Kind::kJsonSchema, *schema_, "--json-schema"});
  if (schema_file_) given.push_back({Kind::kJsonSchema, read_text_file(*schema_file_), *schema_file_});
  if (regex_) given.push_back({Kind::kRegex, *regex_, "--regex"});
  if (given.size() > 1)
    throw ArgumentError("{} and {} are two constraints; give only one", given[0].name, given[1].name);
  if (given.empty() && !triggers_.empty()) throw ArgumentError("--grammar-trigger needs a constraint");
  if (given.empty()) return std::nullopt;
  given[0].triggers = triggers_;
  return given[0];
}

}  // namespace suri::cli
