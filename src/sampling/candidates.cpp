#include "sampling/candidates.h"

#include <algorithm>
#include <utility>

#include "base/error.h"

namespace suri {
namespace {

bool likelier(const Candidate& a, const Candidate& b) {
  return a.logit > b.logit || (a.logit == b.logit && a.token < b.token);
}

constexpr size_t kScanRun = 64;

// Most runs hold nothing of interest, and this finds that out in vector instructions. NaN counts as above.
bool any_above(const float* logits, float threshold) {
  int found = 0;
  for (size_t i = 0; i < kScanRun; ++i) found |= !(logits[i] <= threshold);
  return found != 0;
}

void check_finite(float logit, size_t token) {
  if (!std::isfinite(logit)) throw Error("the model gave the logit {} for token {}", logit, token);
}

// Calls `visit(token)` for each logit above `threshold`, which `visit` may raise.
template <class Visit>
void for_each_above(std::span<const float> logits, const float& threshold, Visit visit) {
  for (size_t start = 0; start < logits.size(); start += kScanRun) {
    const size_t end = std::min(start + kScanRun, logits.size());
    if (end - start == kScanRun && !any_above(&logits[start], threshold)) continue;
    for (size_t token = start; token < end; ++token) {
      if (logits[token] <= threshold) continue;
      check_finite(logits[token], token);
      visit(static_cast<Token>(token));
    }
  }
}

}  // namespace

void find_likeliest(std::span<const float> logits, size_t count, std::vector<Candidate>& likeliest) {
  likeliest.clear();
  float threshold = -HUGE_VALF;
  // The front of the heap is the least likely of those kept.
  for_each_above(logits, threshold, [&](Token token) {
    if (likeliest.size() == count) {
      std::pop_heap(likeliest.begin(), likeliest.end(), likelier);
      likeliest.pop_back();
    }
    likeliest.push_back({logits[token], token});
    std::push_heap(likeliest.begin(), likeliest.end(), likelier);
    if (likeliest.size() == count) threshold = likeliest.front().logit;
  });
  if (likeliest.empty()) throw ArgumentError("no token is left to choose: every logit is minus infinity");
  std::sort_heap(likeliest.begin(), likeliest.end(), likelier);
}

void Candidates::reset(std::span<float> logits) {
  logits_ = logits;
  is_listed_ = is_sorted_ = false;
}

void Candidates::reset(std::vector<Candidate> list) {
  list_ = std::move(list);
  is_listed_ = true;
  is_sorted_ = false;
}

float Candidates::top() {
  if (!is_listed_) find_likeliest(logits_, 1, list_);
  return std::ranges::min_element(list_, likelier)->logit;
}

double Candidates::total_weight(float top) const {
  double total = 0;
  for_each([&](float logit) {
    if (logit - top > -kNegligible) total += std::exp(logit - top);
  });
  return total;
}

void Candidates::keep_likeliest(size_t count) {
  if (!is_listed_) {
    find_likeliest(logits_, count, list_);
    is_listed_ = is_sorted_ = true;
  }
  if (count >= list_.size()) return;
  if (!std::exchange(is_sorted_, true))
    std::ranges::partial_sort(list_, list_.begin() + static_cast<ptrdiff_t>(count), likelier);
  list_.resize(count);
}

void Candidates::keep_from(float least, size_t at_least) {
  const auto count_kept = [&] {
    return std::ranges::count_if(list_, [&](const Candidate& kept) { return kept.logit >= least; });
  };
  if (!is_listed_) {
    list_.clear();
    for_each_above(logits_, std::nextafter(least, -HUGE_VALF), [&](Token token) {
      list_.push_back({logits_[token], token});
    });
  }
  if (std::cmp_less(count_kept(), std::max<size_t>(at_least, 1)))
    return keep_likeliest(std::max<size_t>(at_least, 1));
  std::erase_if(list_, [&](const Candidate& candidate) { return candidate.logit < least; });
  is_listed_ = true;
}

std::vector<Candidate>& Candidates::sorted() {
  if (!is_listed_) keep_from(-HUGE_VALF);
  if (!std::exchange(is_sorted_, true)) std::ranges::sort(list_, likelier);
  return list_;
}

Token Candidates::draw(double uniform, double* probability) {
  const float best = top();
  keep_from(best - kNegligible);
  const double total = total_weight(best);
  double sum = 0;
  for (const Candidate& candidate : list_) {
    const double weight = std::exp(candidate.logit - best);
    if (probability != nullptr) *probability = weight / total;
    if ((sum += weight) > uniform * total) return candidate.token;
  }
  return list_.back().token;
}

}  // namespace suri
