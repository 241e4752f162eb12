#include <chrono>
#include <random>

#include "base/error.h"
#include "base/machine.h"
#include "cli/bench_report.h"
#include "cli/commands.h"
#include "cli/model_flags.h"

namespace suri::cli {
namespace {

class Timer {
 public:
  explicit Timer(Context& context) : context_(context), logits_(context.model().vocabulary) {}

  // Each repetition reads fresh random tokens behind the same `depth` ones.
  std::vector<double> seconds(const BenchTest& test, int repetitions, bool warm_up) {
    Sequence sequence(context_);
    context_.decode(sequence, random_tokens(test.depth), Outputs::kNone, {});
    if (warm_up)
      time_once(sequence, std::min(test.prompt, context_.step_tokens()), std::min(test.generate, 1));
    std::vector<double> samples(repetitions);
    for (double& sample : samples) sample = time_once(sequence, test.prompt, test.generate);
    return samples;
  }

 private:
  std::vector<Token> random_tokens(int count) {
    std::uniform_int_distribution<Token> any_token(0, context_.model().vocabulary - 1);
    std::vector<Token> tokens(count);
    for (Token& token : tokens) token = any_token(random_);
    return tokens;
  }

  double time_once(Sequence& sequence, int prompt_size, int generate) {
    const int depth = sequence.size();
    const std::vector<Token> prompt = random_tokens(prompt_size);
    const std::vector<Token> reply = random_tokens(generate);
    const auto start = std::chrono::steady_clock::now();
    context_.decode(sequence, prompt, Outputs::kLast, logits_);
    for (const Token& token : reply) context_.decode(sequence, {&token, 1}, Outputs::kLast, logits_);
    const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
    sequence.truncate(depth);
    return took.count();
  }

  Context& context_;
  std::vector<float> logits_;
  std::mt19937 random_{1};
};

std::vector<int> checked_list(std::vector<int> values, int fallback, int least, std::string_view flag) {
  constexpr int kMost = 1 << 24;
  for (const int value : values) {
    if (value < least || value > kMost)
      throw ArgumentError("{} must be between {} and {}, not {}", flag, least, kMost, value);
  }
  if (values.empty()) values.push_back(fallback);
  return values;
}

std::vector<BenchTest> list_tests(const std::vector<int>& prompts, const std::vector<int>& replies,
                                  const std::vector<int>& depths) {
  std::vector<BenchTest> tests;
  for (const int depth : depths) {
    for (const int prompt : prompts) tests.push_back({.prompt = prompt, .depth = depth});
    for (const int generate : replies) tests.push_back({.generate = generate, .depth = depth});
  }
  std::erase_if(tests, [](const BenchTest& test) { return test.prompt + test.generate == 0; });
  if (tests.empty()) throw ArgumentError("-p and -n are both 0, so there is nothing to time");
  return tests;
}

}  // namespace

int bench_command(const Arguments& arguments) {
  Flags flags("bench", "Time a model on random tokens. N may be a list such as 128,512.");
  std::vector<int> prompts;
  std::vector<int> replies;
  std::vector<int> depths;
  std::vector<int> threads;
  int repetitions = 5;
  bool warm_up = true;
  std::string format = "md";
  flags.add("-p,--n-prompt", prompts, "N", "tokens to read as a prompt (default: 512)");
  flags.add("-n,--n-gen", replies, "N", "tokens to generate one by one (default: 128)");
  flags.add("-d,--n-depth", depths, "N", "tokens already in the context (default: 0)");
  flags.add("-t,--threads", threads, "N", "threads (default: the cores that may be used)");
  flags.add("-r,--repetitions", repetitions, "N", "runs of each test (default: 5)");
  flags.add("-o,--output", format, "FORMAT", "md (default) or json");
  flags.add_switch("--no-warmup", warm_up, "time the first run too", false);
  const ModelFlags model_flags(flags);
  if (!flags.parse(arguments)) return 0;
  if (format != "md" && format != "json")
    throw ArgumentError("-o: unknown format {}; use md or json", quote(format));
  checked_list({repetitions}, 0, 1, "-r");
  const std::vector<BenchTest> tests =
      list_tests(checked_list(prompts, 512, 0, "-p"), checked_list(replies, 128, 0, "-n"),
                 checked_list(depths, 0, 0, "-d"));

  const Model model = build_model(model_flags.open(), model_flags.model_options());
  ContextOptions options = model_flags.context_options();
  for (const BenchTest& test : tests)
    options.size = std::max(options.size, test.depth + test.prompt + test.generate);
  if (options.size > model.trained_context) {
    throw LimitError("a test of {} tokens is longer than the model's context of {}", options.size,
                     model.trained_context);
  }
  BenchReport report(format == "json");
  for (const int count : checked_list(threads, default_thread_count(), 1, "-t")) {
    options.threads = count;
    Context context(model, options);
    Timer timer(context);
    for (const BenchTest& test : tests) report.add(context, test, timer.seconds(test, repetitions, warm_up));
  }
  report.finish();
  return 0;
}

}  // namespace suri::cli
