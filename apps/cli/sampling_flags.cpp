#include "cli/sampling_flags.h"

#include <algorithm>
#include <charconv>
#include <random>

#include "base/error.h"
#include "cli/escapes.h"

namespace suri::cli {
namespace {

LogitBias parse_bias(const std::string& text) {
  const char* end = text.data() + text.size();
  LogitBias bias{};
  const auto [sign, token_status] = std::from_chars(text.data(), end, bias.token);
  if (token_status == std::errc{} && sign != end && (*sign == '+' || *sign == '-')) {
    if (const auto amount = parse_float({sign + (*sign == '+'), end})) return {bias.token, *amount};
  }
  throw ArgumentError("--logit-bias: expected a token and a bias, as in 15043+1 or 15043-inf, not {}",
                      quote(text));
}

}  // namespace

template <class T>
void SamplingFlags::add(Flags& flags, const std::string& names, T SamplingOptions::*field,
                        std::string_view help) {
  const SamplingOptions defaults;
  const auto given = std::make_shared<std::optional<T>>();
  flags.add(names, *given, std::is_integral_v<T> ? "N" : "X", fmt::format("{} ({})", help, defaults.*field));
  numbers_.emplace_back(
      [given, field](SamplingOptions& options) { options.*field = given->value_or(options.*field); });
}

SamplingFlags::SamplingFlags(Flags& flags) {
  using Options = SamplingOptions;
  flags.section("Sampling (default: as the model recommends, or else as shown)");
  flags.add("-s,--seed", seed_, "N", "-1 picks one at random (-1)");
  flags.add("--samplers", names_, "LIST", "the order, as in 'top_k;min_p;temperature'; others are left out");
  flags.add("--sampler-seq,--sampling-seq", letters_, "LETTERS", "the same by letters (edskfypmxt)");
  add(flags, "--temp,--temperature", &Options::temperature, "0 takes the likeliest token");
  add(flags, "--dynatemp-range", &Options::dynatemp_range, "let the entropy move the temperature this far");
  add(flags, "--dynatemp-exp", &Options::dynatemp_exponent, "the power of the entropy in that");
  add(flags, "--top-k", &Options::top_k, "keep the N likeliest; 0 keeps all");
  add(flags, "--top-p", &Options::top_p, "keep the likeliest that add up to X");
  add(flags, "--min-p", &Options::min_p, "keep those at least X times as likely as the best");
  add(flags, "--typical,--typical-p", &Options::typical_p, "keep the most typical that add up to X");
  add(flags, "--tfs", &Options::tail_free_z, "tail-free sampling; 1 keeps all");
  add(flags, "--top-nsigma,--top-n-sigma", &Options::top_n_sigma,
      "keep logits within X deviations of the best");
  add(flags, "--xtc-probability", &Options::xtc_probability, "how often to drop the top choices");
  add(flags, "--xtc-threshold", &Options::xtc_threshold, "the probability that makes a top choice");
  add(flags, "--min-keep", &Options::min_keep, "tokens that a cut leaves at least");
  add(flags, "--mirostat", &Options::mirostat, "version 1 or 2, in place of the cuts");
  add(flags, "--mirostat-ent", &Options::mirostat_tau, "its target surprise in bits");
  add(flags, "--mirostat-lr", &Options::mirostat_eta, "its learning rate");
  add(flags, "--repeat-last-n", &Options::repeat_last_n, "tokens that the penalties look back; -1 for all");
  add(flags, "--repeat-penalty", &Options::repeat_penalty, "divide a repeated token's logit by X");
  add(flags, "--frequency-penalty", &Options::frequency_penalty, "subtract X for each time that it came");
  add(flags, "--presence-penalty", &Options::presence_penalty, "subtract X once");
  add(flags, "--dry-multiplier", &Options::dry_multiplier, "the penalty for repeating a run of tokens");
  add(flags, "--dry-base", &Options::dry_base, "its growth with each further token");
  add(flags, "--dry-allowed-length", &Options::dry_allowed_length, "the length at which it starts");
  add(flags, "--dry-penalty-last-n", &Options::dry_penalty_last_n, "tokens that it looks back; -1 for all");
  flags.add("--dry-sequence-breaker", breakers_, "TEXT", R"(ends a run, or 'none' (repeatable; \n : " *))");
  flags.add("-l,--logit-bias", biases_, "TOKEN+X", "as in 15043+1 or 15043-inf (repeatable)");
}

SamplingOptions SamplingFlags::options(const Checkpoint& checkpoint) const {
  SamplingOptions options = recommended_sampling(checkpoint);
  for (const auto& apply : numbers_) apply(options);
  if (options.top_k == -1) options.top_k = 0;
  options.seed = seed_ == -1 ? std::random_device()() : static_cast<uint64_t>(seed_);
  if (names_ && letters_)
    throw ArgumentError("--samplers and --sampling-seq set the same thing; give only one");
  if (names_) options.samplers = samplers_named(*names_);
  if (letters_) options.samplers = samplers_lettered(*letters_);
  std::ranges::transform(biases_, std::back_inserter(options.logit_biases), parse_bias);
  if (!breakers_.empty()) options.dry_sequence_breakers.clear();
  for (const std::string& breaker : breakers_) {
    if (breaker != "none") options.dry_sequence_breakers.push_back(unescape(breaker));
  }
  return options;
}

}  // namespace suri::cli
