#include "cli/commands.h"
#include "cli/info_report.h"
#include "cli/model_source.h"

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

}  // namespace

int info_command(const Arguments& arguments) {
  ModelSource source;
  bool json = false;
  Flags flags("info", "Shows a model's metadata, tensors and parameters, reading only its headers.");
  source.add_flags(flags);
  flags.add_switch("--json", json, "print one JSON object, with nothing abridged");
  if (!flags.parse(arguments)) return 0;

  Checkpoint checkpoint = source.open();
  if (checkpoint.format == CheckpointFormat::kHuggingFace) {
    for (const std::string& assignment : source.overrides) checkpoint.metadata.apply_override(assignment);
  }
  (json ? print_info_json : print_info_text)(checkpoint, summarize(checkpoint));
  return 0;
}

}  // namespace suri::cli
