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

void print_usage(FILE* stream) {
  fmt::print(stream,
             "suri runs language models on this machine.\n\nUsage: suri COMMAND [FLAGS]\n"
             "Example: suri run -hf HuggingFaceTB/SmolLM2-135M-Instruct\n\n");
  for (const Command& command : all_commands())
    fmt::print(stream, "  {:12}{}\n", command.name, command.summary);
  fmt::print(stream,
             "\n'suri COMMAND --help' lists a command's flags, 'suri --list-devices' the GPUs,\nand 'suri "
             "--version' the version.\n");
}

int dispatch(std::string_view name, const Arguments& arguments) {
  if (name == "-h" || name == "--help" || name == "help") {
    print_usage(stdout);
  } else if (name == "--list-devices") {
    print_devices();
  } else if (name == "--version") {
    fmt::print("suri {}\n", SURI_VERSION);
  } else {
    const Command& command = command_named(name);
    return arguments == Arguments{"--version"} ? dispatch(arguments[0], {}) : command.run(arguments);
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
