#include "cli/gguf_output.h"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "cli/tool_progress.h"

namespace suri::cli {
namespace {

bool is_standard_output(const std::string& path) {
  struct stat named {};
  struct stat output {};
  return stat(path.c_str(), &named) == 0 && fstat(STDOUT_FILENO, &output) == 0 &&
         named.st_dev == output.st_dev && named.st_ino == output.st_ino;
}

}  // namespace

void write_and_list(const std::string& title, const std::string& path, const GgufContent& content,
                    WriteOptions options, bool dry_run) {
  if (!dry_run) {
    ToolProgress progress(title);
    options.progress = [&](uint64_t done, uint64_t total) { progress.advance(done, total); };
    write_gguf(path, content.keys, content.tensors, options);
    if (is_standard_output(path)) return;
  }
  for (const GgufShard& shard : lay_out_gguf(path, content.keys, content.tensors, options.shards)) {
    if (dry_run) refuse_to_replace_inputs(shard.path, options.inputs);
    fmt::print("{}: {} tensor{}, {}\n", shard.path, shard.tensors.size(),
               shard.tensors.size() == 1 ? "" : "s", download::format_bytes(shard.bytes));
    if (options.shards.most_bytes > 0 && shard.bytes > options.shards.most_bytes) {
      log(LogLevel::kWarning, fmt::format("{} is over --split-max-size, since {} cannot be split", shard.path,
                                          shard.tensors.empty() ? "the keys" : "a tensor"));
    }
  }
}

}  // namespace suri::cli
