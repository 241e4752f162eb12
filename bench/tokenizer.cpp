// Times a tokenizer on one thread: loading, a text, and runs of one character at two lengths.
//   bench_tokenizer VOCABULARY TEXT_FILE

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <ctime>
#include <exception>
#include <limits>
#include <string>
#include <utility>

#include "base/text_file.h"
#include "formats/checkpoint.h"
#include "text/tokenizer.h"

namespace {

constexpr size_t kRunBytes = 1'000'000;

constexpr std::pair<const char*, const char*> kRepeated[] = {
    {"letter", "a"},    {"capital", "A"},   {"space", " "},     {"newline", "\n"},
    {"digit", "1"},     {"full stop", "."}, {"less than", "<"}, {"ideograph", "海"},
    {"mark", "\u0301"}, {"emoji", "🦆"},  {"invalid", "\xFF"}};

// The least processor time of several runs, in milliseconds.
template <class Action>
double best_time(int runs, Action action) {
  double best = std::numeric_limits<double>::max();
  for (int run = 0; run < runs; ++run) {
    const std::clock_t start = std::clock();
    action();
    best = std::min(best, 1e3 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
  }
  return best;
}

void measure(const std::string& vocabulary_path, const std::string& text_path) {
  const suri::Checkpoint checkpoint = suri::open_checkpoint(vocabulary_path);
  const suri::Tokenizer tokenizer(checkpoint);
  fmt::print("load       {:7.1f} ms for {} tokens\n",
             best_time(3, [&] { const suri::Tokenizer again(checkpoint); }), tokenizer.size());

  const std::string text = suri::read_file(text_path);
  size_t count = 0;
  const double time = best_time(5, [&] { count = tokenizer.encode(text).size(); });
  fmt::print("text       {:7.1f} MB/s, {} tokens\n", static_cast<double>(text.size()) / 1e3 / time, count);

  for (const auto& [name, character] : kRepeated) {
    const auto time_run = [&, unit = character](size_t bytes) {
      std::string run;
      while (run.size() < bytes) run += unit;
      run += 'x';  // patterns that look for the end of a run must not find the end of the text
      return best_time(2, [&] { tokenizer.encode(run); });
    };
    fmt::print("{:10} {:7.1f} ms for 0.25 MB, {:7.1f} ms for 1 MB\n", name, time_run(kRunBytes / 4),
               time_run(kRunBytes));
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    std::fputs("Usage: bench_tokenizer VOCABULARY TEXT_FILE\n", stderr);
    return 1;
  }
  try {
    measure(argv[1], argv[2]);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
  return 0;
}
