// The chain of samplers, and single ones.
#include <nlohmann/json.hpp>
#include <unordered_map>

#include "base/range.h"
#include "capi/requests.h"
#include "protocol/reply_fields.h"
#include "sampling/cuts.h"
#include "sampling/random.h"
#include "sampling/sampler.h"

using namespace suri;
using namespace suri::capi;

struct suri_sampler final : Handle {
  suri_sampler(suri_model& source, SamplingOptions given)
      : model(source), options(std::move(given)), chain(options, source.tokenizer) {}

  const Ref<suri_model> model;
  const SamplingOptions options;
  std::mutex mutex;
  Sampler chain;
};

namespace {

constexpr float kLowestFloat = std::numeric_limits<float>::lowest();

// `name(candidate, index)` gives the number that stands for it.
template <class Name>
Candidates read_candidates(std::span<const suri_candidate> given, Name name) {
  std::vector<Candidate> list;
  for (const suri_candidate& one : given) {
    if (one.logit == -HUGE_VALF) continue;
    if (!std::isfinite(one.logit))
      throw ArgumentError("list: token {} has the logit {}", one.token, one.logit);
    list.push_back({std::clamp(one.logit, -FLT_MAX / 4, FLT_MAX / 4), name(one, &one - given.data())});
  }
  if (list.empty()) throw ArgumentError("list: it has no token that is not banned");
  Candidates candidates;
  candidates.reset(std::move(list));
  return candidates;
}

template <class Step>
suri_status apply_to_list(suri_candidate* list, size_t* count, Step step) {
  return guarded([&] {
    Candidates candidates = read_candidates(required_span(list, required(count, "count"), "list"),
                                            [](const suri_candidate& one, ptrdiff_t) { return one.token; });
    step(candidates);
    const float top = candidates.top();
    const double total = candidates.total_weight(top);
    *count = 0;
    for (const auto [logit, token] : candidates.sorted())
      list[(*count)++] = {token, logit, static_cast<float>(std::exp(logit - top) / total)};
  });
}

// For the samplers that a share of 1 turns off.
suri_status cut_by_share(suri_candidate* list, size_t* count, const char* name, float share, size_t min_keep,
                         void (*cut)(Candidates&, float, size_t)) {
  return apply_to_list(list, count, [&](Candidates& candidates) {
    check_range(name, share, 0);
    if (share < 1) cut(candidates, share, std::min(min_keep, *count));
  });
}

}  // namespace

suri_status suri_sampler_create(suri_model* model, const char* settings, suri_sampler** out) {
  return produce(out, [&] {
    SamplingOptions options = required(model, "model").sampling;
    const Json given = parse_argument(settings ? settings : "{}", "settings");
    Fields body(given);
    read_seeded_sampling(body, model->lexicon(), true, options);
    refuse_unread(body);
    return new suri_sampler(*model, std::move(options));
  });
}

suri_status suri_sampler_pick(suri_sampler* sampler, float* logits, size_t logit_count,
                              const suri_token* history, size_t history_count, int32_t position,
                              suri_token* out) {
  return guarded([&] {
    const Lexicon lexicon = required(sampler, "sampler").model->lexicon();
    if (std::cmp_not_equal(logit_count, lexicon.size))
      throw ArgumentError("logit_count: the model has {} tokens, not {}", lexicon.size, logit_count);
    const std::span row = required_span(logits, logit_count, "logits");
    const std::span text = required_span(history, history_count, "history");
    for (const Token token : text) check_token(token, lexicon, "history");
    required(out, "out");
    for (const Token token : lexicon.tokenizer.suppressed()) {
      if (token < lexicon.size) row[token] = -HUGE_VALF;
    }
    const std::lock_guard lock(sampler->mutex);
    *out = sampler->chain.sample(row, text, position);
  });
}

suri_status suri_sample_softmax(suri_candidate* list, size_t* count) {
  return apply_to_list(list, count, [](Candidates&) {});
}

suri_status suri_sample_top_k(suri_candidate* list, size_t* count, size_t k) {
  return apply_to_list(list, count, [&](Candidates& candidates) {
    if (k > 0) candidates.keep_likeliest(k);
  });
}

suri_status suri_sample_top_p(suri_candidate* list, size_t* count, float p, size_t min_keep) {
  return cut_by_share(list, count, "p", p, min_keep, cut_top_p);
}

suri_status suri_sample_typical(suri_candidate* list, size_t* count, float p, size_t min_keep) {
  return cut_by_share(list, count, "p", p, min_keep, cut_typical);
}

suri_status suri_sample_tail_free(suri_candidate* list, size_t* count, float z, size_t min_keep) {
  return cut_by_share(list, count, "z", z, min_keep, cut_tail);
}

suri_status suri_sample_top_choices(suri_candidate* list, size_t* count, float threshold, size_t min_keep) {
  return cut_by_share(list, count, "threshold", threshold, min_keep, cut_top_choices);
}

suri_status suri_sample_min_p(suri_candidate* list, size_t* count, float p, size_t min_keep) {
  return apply_to_list(list, count, [&](Candidates& candidates) {
    check_range("p", p, 0, 1);
    if (p > 0) candidates.keep_from(candidates.top() + std::log(p), min_keep);
  });
}

suri_status suri_sample_top_n_sigma(suri_candidate* list, size_t* count, float n) {
  return apply_to_list(list, count, [&](Candidates& candidates) {
    check_range("n", n, kLowestFloat);
    if (n > 0) cut_top_n_sigma(candidates, n);
  });
}

suri_status suri_sample_temperature(suri_candidate* list, size_t* count, float temperature) {
  return apply_to_list(list, count, [&](Candidates& candidates) {
    check_range("temperature", temperature, 0);
    apply_temperature(candidates, temperature);
  });
}

suri_status suri_sample_entropy(suri_candidate* list, size_t* count, float low, float high, float exponent) {
  return apply_to_list(list, count, [&](Candidates& candidates) {
    check_range("low", low, 0);
    check_range("high", high, 0);
    check_range("exponent", exponent, 0);
    apply_dynamic_temperature(candidates, low, high, exponent);
  });
}

suri_status suri_sample_penalties(suri_candidate* list, size_t* count, const suri_token* recent,
                                  size_t recent_count, float repeat, float frequency, float presence) {
  return apply_to_list(list, count, [&](Candidates& candidates) {
    check_range("repeat", repeat, std::numeric_limits<float>::min());
    check_range("frequency", frequency, kLowestFloat);
    check_range("presence", presence, kLowestFloat);
    std::unordered_map<Token, int> tallies;
    std::vector<Token> distinct;
    for (const Token token : required_span(recent, recent_count, "recent")) {
      if (++tallies[token] == 1) distinct.push_back(token);
    }
    std::ranges::sort(distinct);
    candidates.change_some(distinct, [&](Token token, float logit) {
      return penalised(logit, tallies[token], repeat, frequency, presence);
    });
  });
}

suri_status suri_sample_mirostat(suri_candidate* list, size_t* count, int32_t version, float mu,
                                 size_t fitted) {
  return apply_to_list(list, count, [&](Candidates& candidates) {
    check_range("version", version, 1, 2);
    check_range("mu", mu, kLowestFloat);
    if (version == 2) return cut_by_surprise(candidates, mu);
    check_range("fitted", fitted, 2);
    cut_by_zipf_estimate(candidates, mu, *count, fitted);
  });
}

suri_status suri_sample_draw(const suri_candidate* list, size_t count, uint64_t seed, uint64_t counter,
                             size_t* out) {
  return guarded([&] {
    Candidates indices =
        read_candidates(required_span(list, count, "list"),
                        [](const suri_candidate&, ptrdiff_t index) { return static_cast<Token>(index); });
    required(out, "out") = indices.draw(uniform_at(seed, counter));
  });
}
