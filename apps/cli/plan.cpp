#include "engine/plan.h"

#include "base/error.h"
#include "base/machine.h"
#include "base/range.h"
#include "cli/adapter_flags.h"
#include "cli/commands.h"
#include "cli/draft_flags.h"
#include "cli/model_flags.h"
#include "cli/plan_report.h"
#include "cli/projector_flags.h"
#include "engine/devices.h"
#include "models/adapters/adapter_files.h"
#include "text/tokenizer.h"

namespace suri::cli {
namespace {

// They are loaded for a context, which a plan lacks, so this is the size of their files.
uint64_t bytes_of_adapters(const std::vector<AdapterFile>& files) {
  uint64_t bytes = 0;
  for (const AdapterFile& file : files) bytes += adapter_file_bytes(file.path);
  return bytes;
}

}  // namespace

int plan_command(const Arguments& arguments) {
  Flags flags("plan", "Show the memory that a model takes with its context full, without loading it.");
  int parallel = 1;
  int ranks = 1;
  bool json = false;
  flags.add("-np,--parallel", parallel, "N", "sequences that run at once (default: 1)");
  flags.add("--ranks", ranks, "N", "split it over N machines like this one, as mpirun would");
  flags.add_switch("--json", json, "print the sizes in bytes, as JSON");
  ModelFlags model_flags(flags);
  model_flags.add_size_flags(flags);
  const AdapterFlags adapter_flags(flags);
  const DraftFlags draft_flags(flags);
  const ProjectorFlags projector_flags(flags);
  if (!flags.parse(arguments)) return 0;

  const Checkpoint checkpoint = model_flags.open();
  const DraftChoice drafts = draft_flags.read(model_flags.source());
  const Model model = build_model(checkpoint, model_flags.model_options(drafts.options.next_n));
  // It is loaded so that this process holds what a running one would.
  std::optional<Tokenizer> tokenizer;
  try {
    tokenizer.emplace(checkpoint);
  } catch (const Error&) {
    if (drafts.model) throw;  // the other sizes are of use without it
  }
  check_range("--ranks", ranks, 1, 1024);
  ContextOptions options = model_flags.context_options(ranks);
  options.parallel = parallel;
  options.speculation = tokenizer ? drafts.build(*tokenizer) : drafts.options;
  options.vision = open_vision(projector_flags.read(model_flags.source()), checkpoint, model);
  const std::unique_ptr<Backend> backend = place_model(model, options);
  const uint64_t available = available_memory();
  const auto [plan, refusal] = forecast_context(model, *backend, options, available);

  PlanReport report{.plan = plan,
                    .backend = backend->name(),
                    .processor = options.ranks.memory.empty() ? make_backend(options)->name() : "rank 0",
                    .layers = placed_layers(model),
                    .adapter_bytes = bytes_of_adapters(adapter_flags.files()),
                    .program_bytes = resident_memory(),
                    .available_bytes = available};
  if (options.vision) report.vision_on_gpus = plan_vision(*options.vision, *backend).gpus;
  json ? report.print_json() : report.print_text();
  std::fflush(stdout);
  if (refusal) std::rethrow_exception(refusal);
  return 0;
}

}  // namespace suri::cli
