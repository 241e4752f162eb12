#include "base/error.h"
#include "base/machine.h"
#include "cli/commands.h"
#include "cli/info_report.h"
#include "cli/model_source.h"
#include "cli/tool_progress.h"
#include "tools/check_tensors.h"

namespace suri::cli {
namespace {

ModelSummary summarize(const Checkpoint& checkpoint) {
  const bool is_gguf = checkpoint.format == CheckpointFormat::kGguf;
  ModelSummary summary{.format = is_gguf ? "gguf" : "huggingface"};
  // Not `find`: a key of the wrong type is something to show, not a reason to stop.
  const MetaValue* name = checkpoint.metadata.find_value(is_gguf ? "general.architecture" : "model_type");
  if (const auto* text = std::get_if<std::string>(name)) summary.architecture = *text;
  for (const Tensor& tensor : checkpoint.tensors()) {
    for (TensorTotals* totals : {&summary.totals, &summary.by_type[tensor.type]}) {
      totals->tensors += 1;
      totals->parameters += tensor.elements();
      totals->bytes += tensor.bytes();
    }
  }
  return summary;
}

std::vector<TensorFault> read_faults(const Checkpoint& checkpoint) {
  ToolProgress progress("Checking " + checkpoint.path);
  return find_faults(checkpoint.tensors(), default_thread_count(),
                     [&](uint64_t done, uint64_t total) { progress.advance(done, total); });
}

}  // namespace

int info_command(const Arguments& arguments) {
  ModelSource source;
  bool json = false;
  bool check = false;
  Flags flags("info", "Show a model's metadata, tensors and parameters.");
  source.add_flags(flags);
  flags.add_switch("--json", json, "print one JSON object, with nothing abridged");
  flags.add_switch("--check", check, "also read the weights, and fail on NaN, infinity or a matrix of zeros");
  if (!flags.parse(arguments)) return 0;

  Checkpoint checkpoint = source.open();
  if (checkpoint.format == CheckpointFormat::kHuggingFace) {
    for (const std::string& assignment : source.overrides) checkpoint.metadata.apply_override(assignment);
  }
  ModelSummary summary = summarize(checkpoint);
  if (check) summary.faults = read_faults(checkpoint);
  (json ? print_info_json : print_info_text)(checkpoint, summary);
  if (!summary.faults || summary.faults->empty()) return 0;
  const TensorFault& first = summary.faults->front();
  throw FormatError("{}: damaged tensors: {}, such as {}: {}", checkpoint.path, summary.faults->size(),
                    quote(first.tensor), first.cause);
}

}  // namespace suri::cli
