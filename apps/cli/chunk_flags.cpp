#include "cli/chunk_flags.h"

#include "base/error.h"
#include "base/range.h"
#include "base/thread_pool.h"
#include "cli/text_input.h"

namespace suri::cli {

ChunkFlags::ChunkFlags(Flags& flags) : model_(add_text_flags(flags)) {
  flags.add("-t,--threads", threads_, "N", "threads (default: the cores that may be used)");
}

Flags& ChunkFlags::add_text_flags(Flags& flags) {
  flags.section("Text");
  flags.add("-f,--file", path_, "FILE", "the text; - for standard input");
  flags.add("-c,--ctx-size", chunks_.tokens, "N", "tokens in a chunk (default: 512)");
  flags.add("--chunks", chunks_.most, "N", "the most chunks to read (default: all)");
  flags.add("--chunk,--from-chunk", chunks_.skip, "N", "skip this many chunks first");
  flags.add_switch("--parse-special", chunks_.parse_special,
                   "read the spelling of a control token as that token");
  return flags;
}

ModelOptions ChunkFlags::model_options() const {
  ModelOptions options = model_.model_options();
  options.context = chunks_.tokens;
  return options;
}

ContextOptions ChunkFlags::context_options() const {
  ContextOptions options = model_.context_options();
  options.size = chunks_.tokens;
  check_range("-t", threads_, -1, kMaxThreads);
  options.threads = threads_;
  options.snapshot_bytes = 0;
  return options;
}

Chunks ChunkFlags::read(const Checkpoint& checkpoint) const {
  if (path_.empty()) throw ArgumentError("no text given; use -f FILE");
  return cut_into_chunks(Tokenizer(checkpoint), read_text_input(path_), path_, chunks_);
}

}  // namespace suri::cli
