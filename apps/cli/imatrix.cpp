#include <filesystem>

#include "base/atomic_file.h"
#include "base/error.h"
#include "cli/chunk_flags.h"
#include "cli/commands.h"
#include "cli/tool_progress.h"
#include "tools/calibration.h"

namespace suri::cli {
namespace {

Importance measure_on_text(ChunkFlags& text, const std::string& output) {
  const Checkpoint checkpoint = text.model().open();
  for (std::error_code missing; const std::string& input : {checkpoint.path, text.path()}) {
    if (std::filesystem::equivalent(input, output, missing))
      throw ArgumentError("{}: the output would replace an input", output);
  }
  const Chunks chunks = text.read(checkpoint);
  const Model model = build_model(checkpoint, text.model_options());
  ContextOptions options = text.context_options();
  options.weights.tally_inputs = true;
  Context context(model, options);
  ToolProgress progress("Reading " + text.path(), "chunks");
  progress.advance(0, chunks.size());
  Importance importance = measure_importance(
      context, chunks, [&](uint64_t done, uint64_t total) { progress.advance(done, total); });
  importance.datasets = {std::filesystem::path(text.path()).filename()};
  return importance;
}

}  // namespace

int imatrix_command(const Arguments& arguments) {
  std::string output = "imatrix.gguf";
  std::vector<std::string> earlier;
  bool process_output = true;
  Flags flags("imatrix",
              "Measures how large each matrix's inputs are on a text, for 'suri quantize --imatrix'.");
  flags.add("-o,--output,--output-file", output, "FILE", "the file to write (default: imatrix.gguf)");
  flags.add("--in-file", earlier, "FILE",
            "add an earlier importance file; then no model or text is needed (repeatable)");
  flags.add_switch("--process-output", process_output, "measure the output layer too, as is always done");
  ChunkFlags text(flags);
  if (!flags.parse(arguments)) return 0;

  if (!std::filesystem::exists(output))
    AtomicFile{output};  // a path that cannot be written fails before the long work
  Importance importance;
  for (const std::string& path : earlier) importance.add(read_importance(path));
  if (earlier.empty() || !text.path().empty()) importance.add(measure_on_text(text, output));
  write_importance(output, importance);
  const auto has_idle_expert = [](const auto& entry) {
    return std::ranges::count(entry.second.counts, 0) > 0;
  };
  if (const auto idle = std::ranges::count_if(importance.tallies, has_idle_expert); idle > 0)
    fmt::print(stderr,
               "suri: warning: {} tensors have experts that the text never reached; more varied text would\n",
               idle);
  fmt::print("{}: {} tensors, {} chunks\n", output, importance.tallies.size(), importance.chunks);
  return 0;
}

}  // namespace suri::cli
