#include "engine/plan.h"

#include <filesystem>

#include "base/error.h"
#include "base/machine.h"
#include "cli/adapter_flags.h"
#include "cli/commands.h"
#include "cli/draft_flags.h"
#include "cli/model_flags.h"
#include "cli/projector_flags.h"
#include "engine/devices.h"
#include "text/tokenizer.h"

namespace suri::cli {
namespace {

// They are loaded for a context, which a plan lacks, so this is the size of their files.
uint64_t bytes_of_adapters(const std::vector<AdapterFile>& files) {
  uint64_t bytes = 0;
  for (const AdapterFile& file : files) {
    const std::filesystem::path path = file.path;
    std::error_code failure;
    bytes += file_size(is_directory(path, failure) ? path / "adapter_model.safetensors" : path, failure);
    if (failure) throw IoError("{}: cannot read the adapter: {}", file.path, failure.message());
  }
  return bytes;
}

}  // namespace

int plan_command(const Arguments& arguments) {
  Flags flags("plan", "Show the memory that a model takes with its context full, without loading it.");
  int parallel = 1;
  bool json = false;
  flags.add("-np,--parallel", parallel, "N", "sequences that run at once (default: 1)");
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
  ContextOptions options = model_flags.context_options();
  options.parallel = parallel;
  options.speculation = tokenizer ? drafts.build(*tokenizer) : drafts.options;
  options.vision = open_vision(projector_flags.read(model_flags.source()), checkpoint, model);
  const std::unique_ptr<Backend> backend = place_model(model, options);
  const uint64_t available = available_memory();
  const auto [plan, refusal] = forecast_context(model, *backend, options, available);

  const uint64_t program = resident_memory();
  const uint64_t adapters = bytes_of_adapters(adapter_flags.files());
  const std::pair<std::string_view, uint64_t> sizes[] = {{"weights", plan.weight_bytes},
                                                         {"in_file", plan.streamed_bytes},
                                                         {"cache", plan.cache_bytes},
                                                         {"snapshots", plan.snapshot_bytes},
                                                         {"scratch", plan.scratch_bytes},
                                                         {"vision", plan.vision_bytes},
                                                         {"draft", plan.draft_bytes},
                                                         {"adapters", adapters},
                                                         {"program", program},
                                                         {"total", plan.total_bytes() + adapters + program}};
  if (json) {
    fmt::print(R"({{"context":{},"max_length":{},"parallel":{},"snapshot_count":{},"devices":[{{"name":"{}")",
               plan.size, plan.capacity.context, plan.parallel, plan.snapshots, backend->name());
    for (const auto& [name, bytes] : sizes) fmt::print(R"(,"{}":{})", name, bytes);
    fmt::print(",\"available\":{}}}]}}\n", available);
  } else {
    const auto print_size = [](std::string_view name, uint64_t bytes) {
      fmt::print("  {:10}{:12.1f} MiB\n", name, static_cast<double>(bytes) / (1 << 20));
    };
    fmt::print("context: {} tokens{}, up to {} in one request\n{}\n", plan.size,
               plan.cut_to_fit ? " (limited by memory)" : "", plan.capacity.context, backend->name());
    for (const auto& [name, bytes] : sizes) {
      if (bytes > 0 || (name != "vision" && name != "draft" && name != "adapters")) print_size(name, bytes);
    }
    print_size("available", available);
  }
  std::fflush(stdout);
  if (refusal) std::rethrow_exception(refusal);
  return 0;
}

}  // namespace suri::cli
