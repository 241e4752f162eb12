#include <filesystem>

#include "base/atomic_file.h"
#include "base/error.h"
#include "cli/chunk_flags.h"
#include "cli/commands.h"
#include "cli/gguf_output.h"
#include "cli/tool_progress.h"
#include "models/export.h"
#include "tools/calibration.h"
#include "tools/convert.h"

namespace suri::cli {
namespace {

Importance measure_on_text(ChunkFlags& text, const std::string& output) {
  const Checkpoint checkpoint = text.model().open();
  std::vector<std::string> inputs = model_files(checkpoint);
  inputs.push_back(text.path());
  refuse_to_replace_inputs(output, inputs);
  const Chunks chunks = text.read(checkpoint);
  // A folder's tensors get the names and the order of columns that they will have in a file.
  const Checkpoint stored = checkpoint.format == CheckpointFormat::kGguf
                                ? checkpoint
                                : export_folder(checkpoint, text.model_options().overrides).checkpoint;
  const Model model = build_model(stored, text.model_options());
  ContextOptions options = text.context_options();
  options.weights.tally_inputs = true;
  Context context(model, options);
  ToolProgress progress("Reading " + text.path(), "chunks");
  progress.advance(0, chunks.size());
  Importance importance = measure_importance(
      context, stored, chunks, [&](uint64_t done, uint64_t total) { progress.advance(done, total); });
  importance.datasets = {std::filesystem::path(text.path()).filename()};
  return importance;
}

}  // namespace

int imatrix_command(const Arguments& arguments) {
  std::string output = "imatrix.gguf";
  std::vector<std::string> earlier;
  bool always_so = true;
  Flags flags("imatrix",
              "Measure how large each matrix's inputs are on a text, for 'suri quantize --imatrix'.");
  flags.add("-o,--output,--output-file", output, "FILE", "the file to write (default: imatrix.gguf)");
  flags.add("--in-file", earlier, "FILE",
            "add an earlier importance file; then no model or text is needed (repeatable)");
  flags.add_switch("--process-output,--no-ppl", always_so,
                   "measure the output layer too, and no perplexity, as is always done");
  ChunkFlags text(flags);
  if (!flags.parse(arguments)) return 0;

  if (!std::filesystem::exists(output) || std::filesystem::is_directory(output))
    AtomicFile{output};  // a path that cannot be written fails before the long work
  Importance importance;
  for (const std::string& path : earlier) importance.add(read_importance(path));
  if (earlier.empty() || text.model().given() || !text.path().empty())
    importance.add(measure_on_text(text, output));
  const auto has_idle_expert = [](const auto& entry) {
    return std::ranges::count(entry.second.counts, 0) > 0;
  };
  if (const auto idle = std::ranges::count_if(importance.tallies, has_idle_expert); idle > 0)
    fmt::print(stderr,
               "suri: warning: {} tensors have experts that the text never reached; more varied text would\n",
               idle);
  write_and_list("Writing " + output, output, importance_content(output, importance), {});
  return 0;
}

}  // namespace suri::cli
