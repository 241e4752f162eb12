#include "cli/bench_report.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>

#include "base/json.h"
#include "base/machine.h"

namespace suri::cli {
namespace {

double mean_of(const std::vector<double>& samples) {
  return std::accumulate(samples.begin(), samples.end(), 0.0) / static_cast<double>(samples.size());
}

double deviation_of(const std::vector<double>& samples) {
  const double mean = mean_of(samples);
  double squares = 0;
  for (const double sample : samples) squares += (sample - mean) * (sample - mean);
  return samples.size() < 2 ? 0 : std::sqrt(squares / static_cast<double>(samples.size() - 1));
}

std::string test_name(const BenchTest& test) {
  const std::string work =
      test.prompt > 0 ? fmt::format("pp{}", test.prompt) : fmt::format("tg{}", test.generate);
  return work + (test.streams > 1 ? fmt::format(" x{}", test.streams) : "") +
         (test.depth > 0 ? fmt::format(" @ d{}", test.depth) : "");
}

std::string profile_table(const BenchTest& test, const BenchResult& result) {
  std::vector<std::pair<std::string, double>> rows(result.profile.begin(), result.profile.end());
  std::ranges::sort(rows, std::greater{}, &std::pair<std::string, double>::second);
  const auto runs = static_cast<double>(result.seconds.size());
  std::string table = fmt::format("\n| {:44} | {:>9} | {:>6} |\n| {:44} | {:>9} | {:>6} |\n", test_name(test),
                                  "ms", "share", "---", "--:", "--:");
  for (const auto& [name, time] : rows) {
    table += fmt::format("| {:44} | {:9.2f} | {:5.1f}% |\n", name, 1e3 * time / runs,
                         100 * time / runs / mean_of(result.seconds));
  }
  return table;
}

}  // namespace

void BenchReport::add(const Context& context, const BenchTest& test, const BenchResult& result) {
  const std::vector<double>& seconds = result.seconds;
  const Model& model = context.model();
  std::vector<double> rates = seconds;
  for (double& rate : rates) rate = test.streams * static_cast<double>(test.prompt + test.generate) / rate;
  const double share = result.least_seconds / mean_of(seconds);
  if (json_) {
    Json object = {{"suri_version", SURI_VERSION},
                   {"cpu_info", processor_name()},
                   {"backends", context.backend_name()},
                   {"model_filename", model.path},
                   {"model_type", model.architecture},
                   {"model_size", model.weight_bytes},
                   {"model_n_params", model.parameters},
                   {"n_ubatch", context.plan().step_tokens},
                   {"n_threads", context.threads()},
                   {"n_prompt", test.prompt},
                   {"n_gen", test.generate},
                   {"n_depth", test.depth},
                   {"n_parallel", test.streams},
                   {"avg_ns", std::llround(mean_of(seconds) * 1e9)},
                   {"stddev_ns", std::llround(deviation_of(seconds) * 1e9)},
                   {"avg_ts", mean_of(rates)},
                   {"stddev_ts", deviation_of(rates)},
                   {"samples_ts", rates},
                   {"cache_bytes", result.usage.total()},
                   {"window_cache_bytes", result.usage.windows},
                   {"peak_memory_bytes", peak_memory()}};
    if (share > 0) object["share_of_limit"] = share;
    if (result.limits) object["limit_bytes_per_s"] = result.limits->bytes;
    if (result.limits && result.limits->float_products > 0) {
      object.update({{"limit_int8_macs_per_s", result.limits->byte_products},
                     {"limit_float_macs_per_s", result.limits->float_products}});
    }
    for (const auto& [name, time] : result.profile)
      object["profile_ns"][name] = std::llround(time / static_cast<double>(seconds.size()) * 1e9);
    objects_ += (rows_++ > 0 ? ",\n" : "") + object.dump(2, ' ', false, Json::error_handler_t::replace);
    return;
  }
  const auto print_row = [&](const auto&... cells) {
    fmt::print("| {1:14} | {2:>10} | {3:>9} | {4:{0}} | {5:>7} | {6:>16} | {7:>17} | {8:>8} |\n",
               std::max<size_t>(14, context.backend_name().size()), cells...);
  };
  if (rows_++ == 0) {
    print_row("model", "size", "params", "backend", "threads", "test", "t/s", "of limit");
    print_row("---", "--:", "--:", "---", "--:", "--:", "--:", "--:");
  }
  print_row(
      model.architecture, fmt::format("{:.0f} MiB", static_cast<double>(model.weight_bytes) / (1 << 20)),
      fmt::format("{:.2f} B", static_cast<double>(model.parameters) / 1e9), context.backend_name(),
      context.threads(), test_name(test), fmt::format("{:.2f} ± {:.2f}", mean_of(rates), deviation_of(rates)),
      share > 0 ? fmt::format("{:.0f}%", 100 * share) : "");
  std::fflush(stdout);
  if (!result.profile.empty()) profiles_ += profile_table(test, result);
}

void BenchReport::finish() const { fmt::print("{}", json_ ? "[\n" + objects_ + "\n]\n" : profiles_); }

}  // namespace suri::cli
