#include <chrono>
#include <random>

#include "base/machine.h"
#include "base/range.h"
#include "cli/adapter_flags.h"
#include "cli/bench_report.h"
#include "cli/commands.h"
#include "cli/model_flags.h"

namespace suri::cli {
namespace {

class Timer {
 public:
  Timer(Context& context, AdapterMix adapters, bool profiles)
      : context_(context),
        adapters_(std::move(adapters)),
        profiles_(profiles),
        pass_(context.model().bidirectional ? PassId::kHidden : PassId::kLogits) {}

  // Each repetition reads fresh random tokens behind the same `depth` ones.
  BenchResult measure(const BenchTest& test, int repetitions, bool warm_up) {
    std::vector<Sequence> starts(test.streams, context_.new_sequence());
    for (Sequence& start : starts) {
      if (test.depth > 0)
        context_.decode({.sequence = &start, .tokens = random_tokens(test.depth), .adapters = &adapters_},
                        pass_, {});
    }
    const size_t rows = context_.reads_whole(pass_) ? test.prompt : 1;
    output_.resize(rows * test.streams * context_.output_width(pass_));
    BenchResult result;
    if (warm_up)
      time_once(starts, std::min(test.prompt, context_.plan().step_tokens), std::min(test.generate, 1),
                result);
    result.seconds.clear();
    if (profiles_) context_.executor().set_profile(&result.profile);
    for (int run = 0; run < repetitions; ++run) time_once(starts, test.prompt, test.generate, result);
    context_.executor().set_profile(nullptr);
    // Weights that are read from the file are bound by the disk, which is not measured.
    if (context_.plan().streamed_bytes == 0) result.limits = context_.executor().measure_limits();
    // A GPU gives only its bandwidth, which bounds generation but says little of a prompt.
    if (result.limits && (result.limits->float_products > 0 || test.generate > 0))
      result.least_seconds = least_seconds(test, *result.limits);
    return result;
  }

 private:
  double least_seconds(const BenchTest& test, const DeviceLimits& limits) const {
    const ContextPlan& plan = context_.plan();
    const int length = test.prompt + test.generate;
    const int chunk = test.prompt == 0 ? 1 : context_.reads_whole(pass_) ? length : plan.step_tokens;
    double seconds = 0;
    for (int done = 0; done < length; done += chunk) {
      const StepShape shape{test.streams, std::min(chunk, length - done), test.depth + done,
                            context_.reads_whole(pass_)};
      const Work work = estimate_work(context_.model().program, pass_, plan.capacity, shape);
      seconds += limits.float_products > 0 ? work.seconds(limits) : work.bytes / limits.bytes;
    }
    return seconds;
  }

  std::vector<Token> random_tokens(int count) {
    std::uniform_int_distribution<Token> any_token(0, context_.model().vocabulary - 1);
    std::vector<Token> tokens(count);
    for (Token& token : tokens) token = any_token(random_);
    return tokens;
  }

  void time_once(std::vector<Sequence> sequences, int prompt, int generate, BenchResult& result) {
    const size_t length = prompt + generate;
    const std::vector<Token> tokens = random_tokens(static_cast<int>(length * sequences.size()));
    std::vector<Input> inputs(sequences.size());
    const auto read = [&](size_t first, size_t count) {
      for (size_t stream = 0; stream < inputs.size(); ++stream) {
        const auto part = std::span(tokens).subspan(stream * length + first, count);
        inputs[stream] = {&sequences[stream], part,
                          context_.reads_whole(pass_) ? all_of(part) : last_of(part)};
        inputs[stream].adapters = &adapters_;
      }
      context_.decode(inputs, pass_, output_);
    };
    const auto start = std::chrono::steady_clock::now();
    read(0, prompt);
    for (size_t next = prompt; next < length; ++next) read(next, 1);
    result.seconds.push_back(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    result.usage = context_.usage();
  }

  Context& context_;
  AdapterMix adapters_;
  bool profiles_;
  PassId pass_;
  std::vector<float> output_;
  std::mt19937 random_{1};
};

std::vector<int> checked_list(std::vector<int> values, int fallback, int least, std::string_view flag) {
  constexpr int kMost = 1 << 24;
  for (const int value : values) check_range(flag, value, least, kMost);
  if (values.empty()) values.push_back(fallback);
  return values;
}

std::vector<BenchTest> list_tests(const std::vector<int>& prompts, const std::vector<int>& replies,
                                  const std::vector<int>& depths, const std::vector<int>& stream_counts) {
  std::vector<BenchTest> tests;
  for (const int depth : depths) {
    for (const int streams : stream_counts) {
      for (const int prompt : prompts)
        tests.push_back({.prompt = prompt, .depth = depth, .streams = streams});
      for (const int generate : replies)
        tests.push_back({.generate = generate, .depth = depth, .streams = streams});
    }
  }
  std::erase_if(tests, [](const BenchTest& test) { return test.prompt + test.generate == 0; });
  if (tests.empty()) throw ArgumentError("-p and -n are both 0, so there is nothing to time");
  return tests;
}

ContextOptions sized_for(const std::vector<BenchTest>& tests, const Model& model, ContextOptions options) {
  options.snapshot_bytes = 0;
  for (const BenchTest& test : tests) {
    const int length = test.depth + test.prompt + test.generate;
    if (length > model.trained_context) {
      throw LimitError("a test of {} tokens is longer than the model's context of {}", length,
                       model.trained_context);
    }
    if (model.bidirectional && test.generate + test.depth > 0)
      throw ArgumentError("an encoder is timed with -p alone");
    // Behind a depth, each stream is a fork, with its own copy of the last page.
    const int holders = test.depth > 0 ? 2 : 1;
    const int64_t size = int64_t{test.streams} * (round_up(length, kPageRows) + (holders - 1) * kPageRows);
    options.size = std::max(options.size, static_cast<int>(std::min<int64_t>(size, INT_MAX)));
    options.parallel = std::max(options.parallel, holders * test.streams);
  }
  return options;
}

}  // namespace

int bench_command(const Arguments& arguments) {
  Flags flags("bench", "Time a model on random tokens. N may be a list such as 128,512.");
  std::vector<int> prompts;
  std::vector<int> replies;
  std::vector<int> depths;
  std::vector<int> streams;
  std::vector<int> threads;
  int repetitions = 5;
  bool warm_up = true;
  bool profile = false;
  std::string format = "md";
  flags.add("-p,--n-prompt", prompts, "N", "tokens to read as a prompt (default: 512)");
  flags.add("-n,--n-gen", replies, "N", "tokens to generate one by one (default: 128)");
  flags.add("-d,--n-depth", depths, "N", "tokens already in the context (default: 0)");
  flags.add("-np,--parallel", streams, "N", "sequences that run at once (default: 1)");
  flags.add("-t,--threads", threads, "N", "threads (default: the cores that may be used)");
  flags.add("-r,--repetitions", repetitions, "N", "runs of each test (default: 5)");
  flags.add("-o,--output", format, "FORMAT", "md (default) or json");
  flags.add_switch("--profile", profile, "also give the time of each kind of op");
  flags.add_switch("--no-warmup", warm_up, "time the first run too", false);
  const ModelFlags model_flags(flags);
  const AdapterFlags adapter_flags(flags);
  if (!flags.parse(arguments)) return 0;
  if (format != "md" && format != "json")
    throw ArgumentError("-o: unknown format {}; use md or json", quote(format));
  checked_list({repetitions}, 0, 1, "-r");

  const Model model = build_model(model_flags.open(), model_flags.model_options());
  const std::vector<BenchTest> tests = list_tests(
      checked_list(prompts, 512, 0, "-p"), checked_list(replies, model.bidirectional ? 0 : 128, 0, "-n"),
      checked_list(depths, 0, 0, "-d"), checked_list(streams, 1, 1, "-np"));
  ContextOptions options = sized_for(tests, model, model_flags.context_options());
  BenchReport report(format == "json");
  for (const int count : checked_list(threads, default_thread_count(), 1, "-t")) {
    options.threads = count;
    Context context(model, options);
    Timer timer(context, adapter_flags.load(context), profile);
    for (const BenchTest& test : tests) report.add(context, test, timer.measure(test, repetitions, warm_up));
  }
  report.finish();
  return 0;
}

}  // namespace suri::cli
