// Times the compiling of JSON schemas, and each mask along their valid instances, on one thread.
//   bench_masks VOCABULARY FILE...    each file holds {"schema": ..., "tests": [{"valid": true, "data":
//   ...}]}

#include <algorithm>
#include <chrono>
#include <nlohmann/json.hpp>
#include <numeric>

#include "base/error.h"
#include "base/json.h"
#include "constraint/constraint.h"
#include "constraint/matcher.h"
#include "formats/checkpoint.h"
#include "text/tokenizer.h"

namespace {

using namespace suri;

template <class Action>
double microseconds(Action action) {
  const auto start = std::chrono::steady_clock::now();
  action();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
}

void report(std::string_view name, std::vector<double> times) {
  if (times.empty()) return;
  std::ranges::sort(times);
  fmt::print("{}: {}, mean {:.0f} µs, median {:.0f}, 99th percentile {:.0f}, most {:.0f}\n", name,
             times.size(),
             std::accumulate(times.begin(), times.end(), 0.0) / static_cast<double>(times.size()),
             times[times.size() / 2], times[times.size() * 99 / 100], times.back());
}

// With a space after each comma and colon, as models write it.
std::string spaced(const Json& value) {
  if (!value.is_structured()) return value.dump();
  std::string text;
  for (const auto& [key, member] : value.items())
    text += (text.empty() ? "" : ", ") + (value.is_object() ? Json(key).dump() + ": " : "") + spaced(member);
  return value.is_object() ? '{' + text + '}' : '[' + text + ']';
}

// Each instance starts with nothing learnt, as a request does.
void time_masks(const Grammar& grammar, const TokenIndex& index, const Json& instance,
                std::vector<double>& times) {
  Matcher matcher(grammar, index);
  bool is_allowed = true;
  for (const Token token :
       index.tokenizer().encode(spaced(instance), {.add_special = false, .parse_special = false})) {
    times.push_back(microseconds([&] {
      is_allowed = matcher.allowed().contains(token);
      if (is_allowed) matcher.accept(token);
    }));
    if (!is_allowed) return;
  }
}

void measure_masks(const std::string& vocabulary, std::span<char*> files) {
  const Tokenizer tokenizer(open_checkpoint(vocabulary));
  std::optional<TokenIndex> index;
  fmt::print("index: {:.0f} µs\n", microseconds([&] { index.emplace(tokenizer); }));
  std::vector<double> compiles;
  std::vector<double> masks;
  for (const char* file : files) {
    const Json content = read_json_file(file);
    const Constraint constraint{Constraint::Kind::kJsonSchema, content.at("schema").dump(), file};
    std::shared_ptr<const Grammar> grammar;
    try {
      compiles.push_back(microseconds([&] { grammar = compile_constraint(constraint, tokenizer); }));
    } catch (const Error& error) {
      fmt::print("{}\n", error.what());
      continue;
    }
    for (const Json& test : content.at("tests")) {
      if (test.at("valid") == true) time_masks(*grammar, *index, test.at("data"), masks);
    }
  }
  report("schemas", compiles);
  report("masks", masks);
}

}  // namespace

int main(int argc, char** argv) {
  try {
    if (argc < 3) throw ArgumentError("usage: bench_masks VOCABULARY FILE...");
    measure_masks(argv[1], {argv + 2, argv + argc});
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
