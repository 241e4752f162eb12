#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

// Each command takes the words after its name, returns the exit status, and throws on bad input.
namespace suri::cli {

using Arguments = std::vector<std::string>;

struct Command {
  std::string_view name;
  int (*run)(const Arguments&);
  std::string_view summary;
  std::string_view example;  // the words after the name
};

std::span<const Command> all_commands();
const Command& command_named(std::string_view name);  // throws ArgumentError

int run_command(const Arguments& arguments);
int serve_command(const Arguments& arguments);
int embed_command(const Arguments& arguments);
int rerank_command(const Arguments& arguments);
int plan_command(const Arguments& arguments);
int info_command(const Arguments& arguments);
int bench_command(const Arguments& arguments);
int tokenize_command(const Arguments& arguments);
int template_command(const Arguments& arguments);
int match_command(const Arguments& arguments);
int logits_command(const Arguments& arguments);
int pull_command(const Arguments& arguments);
int list_command(const Arguments& arguments);
int remove_command(const Arguments& arguments);
int quantize_command(const Arguments& arguments);
int imatrix_command(const Arguments& arguments);
int perplexity_command(const Arguments& arguments);
int convert_command(const Arguments& arguments);
int split_command(const Arguments& arguments);
int merge_command(const Arguments& arguments);

}  // namespace suri::cli
