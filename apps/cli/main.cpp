#include <fmt/format.h>

#include <cstdio>
#include <exception>
#include <new>
#include <string_view>

#include "base/error.h"
#include "base/log.h"
#include "cli/commands.h"
#include "cli/gpu_flags.h"
#include "cli/interrupt.h"
#include "cli/job.h"

namespace suri::cli {
namespace {

struct Command {
  std::string_view name;
  std::string_view summary;
  int (*run)(const Arguments&);
};

constexpr Command kCommands[] = {
    {"run", "chat with a model, or complete a text", run_command},
#ifdef SURI_SERVER
    {"serve", "serve a model over HTTP, with a chat page", serve_command},
#endif
    {"embed", "turn texts into vectors", embed_command},
    {"rerank", "score texts against a query", rerank_command},
    {"plan", "show the memory that a model and its context take", plan_command},
    {"info", "show a model's metadata, tensors and parameters", info_command},
    {"pull", "download a model", pull_command},
    {"list", "list the downloaded models", list_command},
    {"rm", "remove a downloaded model", remove_command},
    {"quantize", "write a GGUF file with fewer bits for each weight", quantize_command},
    {"imatrix", "measure which weights matter on a text, for quantize", imatrix_command},
    {"perplexity", "measure how well a model predicts a text", perplexity_command},
    {"bench", "time prompt reading and generation", bench_command},
    {"tokenize", "split a text into a model's tokens", tokenize_command},
    {"template", "render a chat template", template_command},
    {"match", "check texts against a grammar, a pattern or a JSON schema", match_command},
    {"logits", "write a model's outputs for given tokens", logits_command},
    {"convert", "write a Hugging Face checkpoint as GGUF", convert_command},
    {"split", "split a GGUF file into shards", split_command},
    {"merge", "join shards into one GGUF file", merge_command},
};

void print_usage(FILE* stream) {
  fmt::print(stream, "suri runs language models on this machine.\n\nUsage: suri COMMAND [FLAGS]\n\n");
  for (const Command& command : kCommands) fmt::print(stream, "  {:12}{}\n", command.name, command.summary);
  fmt::print(stream,
             "\n'suri COMMAND --help' lists a command's flags, 'suri --list-devices' the GPUs,\nand 'suri "
             "--version' the version.\n");
}

int dispatch(std::string_view name, const Arguments& arguments) {
  for (const Command& command : kCommands) {
    if (command.name == name)
      return arguments == Arguments{"--version"} ? dispatch(arguments[0], {}) : command.run(arguments);
  }
  if (name == "-h" || name == "--help" || name == "help") {
    print_usage(stdout);
  } else if (name == "--list-devices") {
    print_devices();
  } else if (name == "--version") {
    fmt::print("suri {}\n", SURI_VERSION);
  } else {
    throw ArgumentError("unknown command {}; see 'suri --help'", quote(name));
  }
  return 0;
}

void print_warning(LogLevel level, std::string_view line) {
  if (level == LogLevel::kWarning) fmt::print(stderr, "suri: warning: {}\n", line);
}

int with_errors_reported(const std::function<int()>& work) {
  try {
    return work();
  } catch (const Stopped& stopped) {
    return 128 + stopped.signal;
  } catch (const std::bad_alloc&) {
    std::fputs("suri: out of memory\n", stderr);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "suri: %s\n", error.what());
  }
  return 1;
}

int run_command_line(int count, char** words) {
  if (count < 2) {
    print_usage(stderr);
    return 1;
  }
  const int status = dispatch(words[1], {words + 2, words + count});
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0)
    throw IoError("standard output: cannot write: {}", last_system_error());
  return status;
}

}  // namespace
}  // namespace suri::cli

int main(int argc, char** argv) {
  namespace cli = suri::cli;
  return cli::with_errors_reported([&] {
    std::signal(SIGXFSZ, SIG_IGN);  // the write then fails, with a message
    suri::set_log_sink(cli::print_warning);
    return cli::run_as_rank(
        [&] { return cli::with_errors_reported([&] { return cli::run_command_line(argc, argv); }); });
  });
}
