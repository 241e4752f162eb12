#pragma once

#include <cstdint>
#include <variant>
#include <vector>

#include "graph/state.h"

// Every value is a matrix of floats with a row for each token. The reference back end defines each op.
namespace suri {

using ValueId = int;
using WeightId = int;
inline constexpr int kAbsent = -1;  // in place of an optional id

enum class Activation { kSilu, kGeluTanh, kGeluErf, kRelu, kSigmoid };

namespace op {

// () -> a row of `table`. With kToken, a step's own embeddings take the place of the rows.
struct Embed {
  enum class Index { kToken, kPosition, kSegment };
  WeightId table = kAbsent;
  Index index = Index::kToken;
};

// (x) -> each run of `size` values normalised, times `gain`, plus `bias`. These hold `size` values, or a row.
struct Norm {
  enum class Kind { kRms, kLayer };
  Kind kind = Kind::kRms;
  int size = 0;
  float epsilon = 0;
  WeightId gain = kAbsent;
  WeightId bias = kAbsent;
};

// (x) -> matrix x + bias
struct MatMul {
  WeightId matrix = kAbsent;
  WeightId bias = kAbsent;
  bool fine_input = false;  // a back end that rounds x must keep about 16 bits of it, not 8
};

// (x) -> f(x), or (x, y) -> f(x) y
struct Activate {
  Activation function = Activation::kSilu;
};

// (x, y) -> x + y
struct Add {};

// (x) -> factor x
struct Scale {
  float factor = 1;
};

// () -> the cosine of each pair's angle, then the sines, all times `magnitude`.
struct RopeAngles {
  std::vector<float> frequencies;  // radians per position, for each pair
  std::vector<uint8_t> axes;       // the axis of the position that each pair follows; empty for the first
  float magnitude = 1;

  bool operator==(const RopeAngles&) const = default;
};

// (x, angles) -> the leading values of each head rotated.
struct Rope {
  RopeStyle style = RopeStyle::kPairs;
  int head_size = 0;
};

// (keys, values) -> nothing. Writes each token's row of `state`.
struct Store {
  StateId state = kAbsent;
};

// A learned term of each score, by head and by T5's bucket of the key's index minus the query's.
struct RelativeBias {
  WeightId table = kAbsent;  // [heads, buckets]
  int max_distance = 0;
  bool both_ways = false;  // half of the buckets are for later keys
};

// (queries) -> softmax(scale q k) v over the rows of `state` that each token sees. Consecutive query heads
// share a stored head.
struct Attention {
  StateId state = kAbsent;
  int heads = 0;
  float scale = 1;
  RelativeBias bias;
  float softcap = 0;  // if set, a score s becomes softcap tanh(s / softcap)
};

// (router logits) -> the `used` chosen experts, best first, then their weights. Ties go to the lower index.
struct Route {
  enum class Gating { kSoftmax, kSigmoid };
  Gating gating = Gating::kSoftmax;
  int used = 0;
  WeightId bias = kAbsent;  // added to the scores to choose, but not to weigh
  int groups = 1;           // a group scores the sum of its two best biased scores
  int groups_used = 1;
  bool normalise = false;  // divide the weights by their sum, or by kMinWeightSum if that is more
  float scale = 1;

  static constexpr float kMinWeightSum = 0x1p-14F;
};

// (x, routing) -> the sum, by rising expert, of weight down(f(gate x) up x). Weights are [in, out, experts].
struct Experts {
  WeightId gate = kAbsent;
  WeightId up = kAbsent;
  WeightId down = kAbsent;
  Activation function = Activation::kSilu;
};

// (x) -> the rows that the step wants output for.
struct SelectOutputs {};

}  // namespace op

using Op = std::variant<op::Embed, op::Norm, op::MatMul, op::Activate, op::Add, op::Scale, op::RopeAngles,
                        op::Rope, op::Store, op::Attention, op::Route, op::Experts, op::SelectOutputs>;

// Such an op must see every token, whether or not its result is used.
inline bool writes_state(const Op& op) { return std::holds_alternative<op::Store>(op); }

}  // namespace suri
