#include "cli/commands.h"
#include "cli/gguf_output.h"
#include "cli/shard_flags.h"

namespace suri::cli {
namespace {

constexpr int64_t kUsualShardTensors = 128;

void rewrite_gguf(const std::string& verb, const std::string& input, const std::string& output,
                  const ShardLimits& limits, bool dry_run) {
  const Checkpoint checkpoint = open_checkpoint(input);
  write_and_list(verb + " " + input, output, stored_content(checkpoint),
                 {.shards = limits, .inputs = checkpoint.files}, dry_run);
}

}  // namespace

int split_command(const Arguments& arguments) {
  std::string input;
  std::string prefix;
  ShardFlags shards;
  bool dry_run = false;
  Flags flags("split", "Split a GGUF model into shards, of 128 tensors unless a limit is given.");
  flags.add_positional("IN", input, "a GGUF file, or any shard of one");
  flags.add_positional("OUT_PREFIX", prefix, "the shards are named OUT_PREFIX-00001-of-00003.gguf");
  shards.add_flags(flags);
  flags.add_switch("--dry-run", dry_run, "list the shards, and write nothing");
  if (!flags.parse(arguments)) return 0;

  ShardLimits limits = shards.limits();
  if (limits.most_tensors == 0 && limits.most_bytes == 0) limits.most_tensors = kUsualShardTensors;
  rewrite_gguf("Splitting", input, prefix, limits, dry_run);
  return 0;
}

int merge_command(const Arguments& arguments) {
  std::string input;
  std::string output;
  bool dry_run = false;
  Flags flags("merge", "Join the shards of a GGUF model into one file.");
  flags.add_positional("SHARD", input, "any of the shards");
  flags.add_positional("OUT", output, "the file to write");
  flags.add_switch("--dry-run", dry_run, "check the shards and show the size, and write nothing");
  if (!flags.parse(arguments)) return 0;

  rewrite_gguf("Merging", input, output, {}, dry_run);
  return 0;
}

}  // namespace suri::cli
