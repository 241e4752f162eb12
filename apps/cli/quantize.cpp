#include "base/error.h"
#include "base/log.h"
#include "base/machine.h"
#include "base/range.h"
#include "base/thread_pool.h"
#include "cli/commands.h"
#include "cli/gguf_output.h"
#include "cli/quantize_flags.h"
#include "cli/shard_flags.h"
#include "models/model.h"
#include "models/quant_mix.h"
#include "tools/key_types.h"

namespace suri::cli {
namespace {

void list_type_changes(const std::vector<Tensor>& before, const std::vector<Tensor>& after) {
  for (size_t i = 0; i < before.size(); ++i) {
    fmt::print("{:44} {:20} {:>7} -> {:7} {:12}\n", quote(before[i].name), to_string(before[i].shape),
               type_info(before[i].type).name, type_info(after[i].type).name, after[i].bytes());
  }
}

void override_keys(const Checkpoint& checkpoint, const std::vector<std::string>& overrides, GgufKeys& keys) {
  if (overrides.empty()) return;
  Metadata changed;
  for (const std::string& assignment : overrides) changed.apply_override(assignment);
  try {
    build_model(checkpoint, {.overrides = overrides});
  } catch (const UnsupportedError& error) {  // another program may run it
    log(LogLevel::kWarning, fmt::format("the new keys are not checked: {}", error.what()));
  }
  const GgufKeys typed = with_gguf_types(changed);
  for (const GgufKeys::Entry& entry : typed.entries()) keys.set(entry);
}

}  // namespace

int quantize_command(const Arguments& arguments) {
  std::string input;
  std::string output;
  std::string mix;
  std::vector<std::string> overrides;
  int threads = default_thread_count();
  bool dry_run = false;
  ShardFlags shards;
  QuantizeFlags quantization;
  Flags flags("quantize",
              "Write a GGUF model with fewer bits for each weight. The types are " + QuantMix::names() + ".");
  flags.add_positional("IN", input, "a GGUF file, or any shard of one");
  flags.add_positional("OUT", output, "the file to write");
  flags.add_positional("TYPE", mix, "such as Q4_K_M");
  flags.add("-t,--threads", threads, "N", "threads (default: the cores that may be used)");
  flags.add("--override-kv", overrides, "KEY=TYPE:VALUE", "set a key of the new file (repeatable)");
  flags.add_switch("--dry-run", dry_run, "list each tensor's type and the size, and write nothing");
  shards.add_flags(flags);
  quantization.add_flags(flags);
  if (!flags.parse(arguments)) return 0;

  check_range("-t", threads, 1, kMaxThreads);
  const Checkpoint checkpoint = open_checkpoint(input);
  if (checkpoint.format != CheckpointFormat::kGguf)
    throw ArgumentError("{}: not a GGUF file; 'suri convert --outtype {}' quantizes a folder", input, mix);
  GgufContent content = stored_content(checkpoint);
  quantize_model(input, content, quantization.options(mix));
  override_keys(checkpoint, overrides, content.keys);
  if (dry_run) list_type_changes(checkpoint.tensors(), content.tensors);
  write_and_list("Quantizing " + input, output, content,
                 {.threads = threads,
                  .shards = shards.limits(),
                  .inputs = quantization.with_own_files(checkpoint.files)},
                 dry_run);
  return 0;
}

}  // namespace suri::cli
