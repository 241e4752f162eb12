#pragma once

#include <cstdint>
#include <limits>
#include <variant>
#include <vector>

#include "graph/state.h"

// Every value is a matrix of floats with a row for each token. The reference back end defines each op.
namespace suri {

using ValueId = int;
using WeightId = int;
inline constexpr int kAbsent = -1;  // in place of an optional id

enum class Activation { kSilu, kGeluTanh, kGeluErf, kRelu, kSigmoid, kTanh, kIdentity };

namespace op {

// () -> a row of `table`. With kToken, a step's own embeddings take the place of the rows.
// With kSegment, the table's last row also serves any later segment.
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

  // Near distances have a bucket each; the rest grow by equal ratios up to `max_distance`.
  int bucket(int distance, int buckets) const;

  bool operator==(const RelativeBias&) const = default;
};

// (queries) -> softmax(scale q k) v over the rows of `state` that each token sees. Consecutive query heads
// share a stored head. A score is scaled, then capped, then biased. A token that sees no row gets zeros.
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

// (x) -> f(bias + the sum over j of taps[j] x[t - (size - 1) + j]), for each channel on its own.
// `tail` holds the sequence's last size - 1 rows of x, the oldest first: (size - 1) * channels floats.
struct Convolve {
  BlockId tail = kAbsent;
  WeightId taps = kAbsent;  // [size, channels]
  WeightId bias = kAbsent;
  Activation function = Activation::kIdentity;
};

// How far a scan moves with a token, for each head: step = softplus(input + bias), kept within the limits.
// The head's state then decays by exp(step rate).
struct TimeStep {
  WeightId bias = kAbsent;   // a value for each head
  WeightId rates = kAbsent;  // a value for each head: -exp(A_log)
  float least = 0;
  float most = std::numeric_limits<float>::infinity();
};

// (x B C, step inputs) -> y. The first input holds x for each head, then B for each group, then C for each
// group; the second has a value for each head. Consecutive heads share a group. For each head and token:
//   S = decay S + B (step x)'    y = S' C + skip x
// `state` holds each head's S as [state_size][head_size]: heads * state_size * head_size floats.
struct Mamba2Scan {
  BlockId state = kAbsent;
  int groups = 1;
  int state_size = 0;  // values in one B or C
  TimeStep time;
  WeightId skip = kAbsent;  // a value for each head: D
};

// (q k v, step inputs, beta inputs) -> y. The first input holds q for each key head, then k for each key
// head, then v for each value head; the others have a value for each value head. q and k are divided by
// sqrt(their sum of squares + epsilon), and q by sqrt(key_size). For each value head and token:
//   S = decay S    S += k (sigmoid(beta input) (v - S' k))'    y = S' q
// `state` holds each value head's S as [key_size][value_size]: value heads * key_size * value_size floats.
struct DeltaNet {
  enum class Sharing {
    kConsecutive,  // value head h reads key head h / (value heads / key_heads)
    kTiled,        // value head h reads key head h % key_heads
  };
  BlockId state = kAbsent;
  int key_heads = 0;
  int key_size = 0;
  Sharing sharing = Sharing::kConsecutive;
  TimeStep time;
  float epsilon = 1e-6F;
};

// (x) -> the rows that the step wants output for.
struct SelectOutputs {};

}  // namespace op

using Op = std::variant<op::Embed, op::Norm, op::MatMul, op::Activate, op::Add, op::Scale, op::RopeAngles,
                        op::Rope, op::Store, op::Attention, op::Route, op::Experts, op::Convolve,
                        op::Mamba2Scan, op::DeltaNet, op::SelectOutputs>;

// Such an op must see every token, whether or not its result is used.
inline bool writes_state(const Op& op) {
  return std::holds_alternative<op::Store>(op) || std::holds_alternative<op::Convolve>(op) ||
         std::holds_alternative<op::Mamba2Scan>(op) || std::holds_alternative<op::DeltaNet>(op);
}

}  // namespace suri
