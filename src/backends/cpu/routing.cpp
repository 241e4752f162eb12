#include "backends/cpu/routing.h"

#include <algorithm>

namespace suri::cpu {
namespace {

struct Choice {
  float score;
  int index;
};

// The best of the choices offered so far, the best first. Of equals, the one offered first stays ahead.
class Ranking {
 public:
  Ranking(Choice* storage, int capacity) : choices_(storage), capacity_(capacity) {}

  void offer(Choice choice) {
    if (size_ == capacity_ && !(choice.score > choices_[size_ - 1].score)) return;
    int place = size_ < capacity_ ? size_++ : size_ - 1;
    for (; place > 0 && choice.score > choices_[place - 1].score; --place)
      choices_[place] = choices_[place - 1];
    choices_[place] = choice;
  }

  std::span<Choice> choices() const { return {choices_, static_cast<size_t>(size_)}; }

 private:
  Choice* choices_;
  int capacity_;
  int size_ = 0;
};

float sum_of_best_two(const float* scores, int count) {
  if (count == 1) return scores[0];
  float best = std::max(scores[0], scores[1]);
  float second = std::min(scores[0], scores[1]);
  for (int i = 2; i < count; ++i) {
    second = std::max(second, std::min(best, scores[i]));
    best = std::max(best, scores[i]);
  }
  return best + second;
}

}  // namespace

size_t routing_workspace_bytes(int experts) { return (sizeof(float) + sizeof(Choice)) * 2 * experts; }

void route_token(const op::Route& route, std::span<const float> logits, const float* bias, float* out,
                 const KernelTable& kernels, std::byte* workspace) {
  const auto count = static_cast<int>(logits.size());
  auto* scores = reinterpret_cast<float*>(workspace);
  float* biased = bias == nullptr ? scores : scores + count;
  auto* storage = reinterpret_cast<Choice*>(scores + ptrdiff_t{2} * count);
  if (route.gating == op::Route::Gating::kSoftmax) {
    kernels.softmax(logits.data(), scores, count);
  } else {
    kernels.activate(Activation::kSigmoid, logits.data(), nullptr, scores, count);
  }
  if (bias != nullptr) kernels.add(scores, bias, biased, count);

  const int group_size = count / route.groups;
  Ranking groups(storage, route.groups_used);
  for (int first = 0; first < count; first += group_size)
    groups.offer({route.group_members == 1 ? *std::max_element(biased + first, biased + first + group_size)
                                           : sum_of_best_two(biased + first, group_size),
                  first});
  std::ranges::sort(groups.choices(), {}, &Choice::index);

  Ranking experts(storage + count, route.used);
  for (const Choice& group : groups.choices()) {
    for (int expert = group.index; expert < group.index + group_size; ++expert)
      experts.offer({biased[expert], expert});
  }
  float sum = 0;
  for (const Choice& choice : experts.choices()) sum += scores[choice.index];
  const float divisor = route.normalise ? std::max(sum, op::Route::kMinWeightSum) : 1;
  for (int i = 0; i < route.used; ++i) {
    const int expert = experts.choices()[i].index;
    out[i] = static_cast<float>(expert);
    out[route.used + i] = scores[expert] / divisor * route.scale;
  }
}

}  // namespace suri::cpu
