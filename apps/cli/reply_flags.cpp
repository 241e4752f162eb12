#include "cli/reply_flags.h"

#include "cli/escapes.h"

namespace suri::cli {

void add_reply_flags(Flags& flags, Request& request) {
  flags.section("Replies");
  flags.add("-n,--predict,--n-predict", request.max_tokens, "N",
            "the most tokens in a reply (default: no limit)");
  flags.add("-r,--reverse-prompt,--stop", request.stop, "TEXT", "end a reply before this text (repeatable)");
  flags.add_switch("--ignore-eos", request.ignore_end, "never pick a token that ends the reply");
  flags.add("--reasoning-budget", request.reasoning_budget, "N",
            "close the reasoning after N tokens (default: no limit)");
  flags.add_switch("--context-shift", request.context_shift,
                   "when the context is full, drop older tokens and go on");
  flags.add_switch("--no-context-shift", request.context_shift, "end the reply then (default)", false);
  flags.add("--keep", request.keep, "N",
            "tokens at the start that a shift keeps; -1 for the prompt (default: 0)");
}

void settle_reply_flags(Request& request, bool reads_escapes) {
  if (request.max_tokens == -2) {  // llama.cpp's "until the context is full"
    request.max_tokens = -1;
    request.context_shift = false;
  }
  for (std::string& stop : request.stop) stop = reads_escapes ? unescape(stop) : stop;
}

}  // namespace suri::cli
