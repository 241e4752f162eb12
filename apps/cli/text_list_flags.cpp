#include "cli/text_list_flags.h"

#include <unistd.h>

#include "base/error.h"
#include "base/utf8.h"
#include "cli/escapes.h"
#include "cli/text_input.h"

namespace suri::cli {

namespace {

// All are held at once, each with its job and its vector.
constexpr size_t kMaxListedTexts = size_t{1} << 20;

}  // namespace

TextListFlags::TextListFlags(Flags& flags) {
  flags.add("-p,--prompt", typed_, "TEXT", "one text (repeatable)");
  flags.add("-f,--file", file_, "FILE", "a text on each line; - is standard input");
  flags.add("--embd-separator", separator_, "TEXT", "what parts the texts of a file (default: \\n)");
}

std::vector<std::string> TextListFlags::read() const {
  std::vector<std::string> texts = typed_;
  for (const std::string& text : texts) {
    if (find_invalid_utf8(text) != std::string::npos) throw ArgumentError("-p: {} is not UTF-8", quote(text));
  }
  const std::string separator = unescape(separator_);
  if (separator.empty()) throw ArgumentError("--embd-separator cannot be empty");
  if (file_ || (texts.empty() && isatty(STDIN_FILENO) == 0)) {
    std::string all = read_text_input(file_.value_or("-"));
    // Blank lines at the end are no texts. Those between are, so that results keep their line's number.
    all.erase(all.find_last_not_of('\n') + 1);
    for (size_t start = 0; start < all.size();) {
      if (texts.size() >= kMaxListedTexts)
        throw LimitError("there are more than the limit of {} texts; give them in parts", kMaxListedTexts);
      const size_t end = std::min(all.find(separator, start), all.size());
      texts.push_back(all.substr(start, end - start));
      start = end + separator.size();
    }
  }
  if (texts.empty()) throw ArgumentError("there are no texts; give -p TEXT or -f FILE");
  return texts;
}

}  // namespace suri::cli
