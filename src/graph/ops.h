#pragma once

#include <cstddef>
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

enum class Activation {
  kSilu,
  kGeluTanh,
  kGeluErf,
  kRelu,
  kSigmoid,
  kTanh,
  kIdentity,
  kReluSquared,
  kExp,  // 0 below -64, and no more than that of 88
  // g sigmoid(kSwishSlope g) for g = min(x, kSwishLimit). As a gate of y, it takes 1 plus y, held within that
  // limit.
  kClampedSwish,
};
inline constexpr float kSwishSlope = 1.702F;
inline constexpr float kSwishLimit = 7;

namespace op {

// () -> a row of `table`. With kToken, a step's own embeddings take the place of the rows.
// With kSegment, the table's last row also serves any later segment. kSideToken is for a further table of
// tokens, whose first row serves those that it lacks, and embeddings.
struct Embed {
  enum class Index { kToken, kPosition, kSegment, kSideToken };
  WeightId table = kAbsent;
  Index index = Index::kToken;
};

// (x) -> each run of `size` values normalised, times `gain`, plus `bias`. These hold `size` values, or a row.
// Without a gain there is no bias.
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

// (x) -> each head's own matrix times that head's part of x. The weight is [in, out, heads].
struct HeadMatMul {
  WeightId matrices = kAbsent;
};

// () -> the same row for each token.
struct Constant {
  WeightId values = kAbsent;
};

// () -> the token's row of Step::hidden.
struct Hidden {
  int width = 0;
};

// () -> these floats of the token's row of Step::embeddings; zeros if it has no row, or a shorter one.
struct Injected {
  int first = 0;
  int width = 0;
};

// (x, ...) -> runs of the inputs, end to end.
struct Join {
  struct Run {
    int input = 0;
    int first = 0;
    int count = 0;
  };
  std::vector<Run> runs;
};

// (x) -> f(x), or (x, y) -> f(x) y
struct Activate {
  Activation function = Activation::kSilu;
};

// (x, y) -> x + y
struct Add {};

// (x, y) -> x y. If y is narrower, each of its values multiplies a run of x.
struct Multiply {};

// (x) -> factor x + offset
struct Scale {
  float factor = 1;
  float offset = 0;
};

// (x) -> the sum of each run of `size` values.
struct Sum {
  int size = 0;
};

// (x, weights) -> weighted sums of the `parts` equal parts of x, end to end. Sum j has the weights from j *
// parts on.
struct Mix {
  int parts = 1;
};

// (x, y) -> each run of x that is as wide as y, scaled to y's length. Its own mean square counts as at least
// `least`.
struct MatchLength {
  float least = 0;
};

// (x) -> what each value has above the row's mean plus so many standard deviations, or 0.
struct KeepOutliers {
  float deviations = 0;
};

// (x) -> slope x, plus `positive` x^2 above 0, or else `negative` (exp(min(x, epsilon)) - 1 - x).
struct Xielu {
  float positive = 0;
  float negative = 0;
  float slope = 0;
  float epsilon = 0;
};

// (x) -> x (1 + factor ln(1 + floor((position + offset) / interval))), which sharpens attention in long
// texts.
struct ScaleByPosition {
  float factor = 0;
  int interval = 1;
  int offset = 0;

  float at(int32_t position) const;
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
  float softcap = 0;         // if set, a score s becomes softcap tanh(s / softcap)
  WeightId sinks = kAbsent;  // for each head, the score of a further row whose values are 0
};

// (router logits) -> the `used` chosen experts, best first, then their weights. Ties go to the lower index.
struct Route {
  enum class Gating { kSoftmax, kSigmoid };
  Gating gating = Gating::kSoftmax;
  int used = 0;
  WeightId bias = kAbsent;  // added to the scores to choose, but not to weigh
  int groups = 1;           // each scores the sum of its `group_members` best biased scores
  int groups_used = 1;
  bool normalise = false;  // divide the weights by their sum, or by kMinWeightSum if that is more
  float scale = 1;
  int group_members = 2;       // or 1
  WeightId factors = kAbsent;  // one for each expert, on its final weight

  static constexpr float kMinWeightSum = 0x1p-14F;
};

// (x, routing) -> the sum, by rising expert, of weight down(f(gate x) up x). Weights are [in, out, experts],
// and biases [out, experts]. Without a gate, it is down(f(up x)).
struct Experts {
  WeightId gate = kAbsent;
  WeightId up = kAbsent;
  WeightId down = kAbsent;
  Activation function = Activation::kSilu;
  WeightId gate_bias = kAbsent;
  WeightId up_bias = kAbsent;
  WeightId down_bias = kAbsent;
  bool weighs_input = false;  // the weight multiplies x, in place of the result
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

// (x, step inputs, B, C) -> y. The first two have a value for each channel. For each channel and token:
//   step = softplus(step input)    S = exp(step rates) S + B step x    y = S' C + skip x
// `state` holds S as [B's width][channels].
struct MambaScan {
  BlockId state = kAbsent;
  WeightId rates = kAbsent;  // [B's width, channels]
  WeightId skip = kAbsent;   // a value for each channel
};

// (r, k, v, w) -> y, as in RWKV-6, or (r, k, v, w, a, b) -> y, as in RWKV-7. For each head and token:
//   y = S' r    S = diag(w) S + k v'          or    S = diag(w) S + k v' + b (S' a)'    y = S' r
// `state` holds each head's S as [head_size][head_size].
struct Wkv {
  BlockId state = kAbsent;
  int head_size = 0;
};

// A program that is split over devices passes values through Step::exchange, where each has a row for every
// token from the float `first` on.
// (x) -> nothing
struct Send {
  size_t first = 0;
};

// () -> what was sent.
struct Receive {
  size_t first = 0;
  int width = 0;
};

// (x) -> the rows that the step wants output for.
struct SelectOutputs {};

}  // namespace op

using Op =
    std::variant<op::Embed, op::Norm, op::MatMul, op::Activate, op::Add, op::Scale, op::RopeAngles, op::Rope,
                 op::Store, op::Attention, op::Route, op::Experts, op::Convolve, op::Mamba2Scan, op::DeltaNet,
                 op::SelectOutputs, op::HeadMatMul, op::Constant, op::Join, op::Multiply, op::Sum, op::Mix,
                 op::MatchLength, op::KeepOutliers, op::Xielu, op::ScaleByPosition, op::MambaScan, op::Wkv,
                 op::Hidden, op::Injected, op::Send, op::Receive>;

// Such an op must see every token, whether or not its result is used.
inline bool writes_state(const Op& op) {
  return std::holds_alternative<op::Store>(op) || std::holds_alternative<op::Convolve>(op) ||
         std::holds_alternative<op::Mamba2Scan>(op) || std::holds_alternative<op::DeltaNet>(op) ||
         std::holds_alternative<op::MambaScan>(op) || std::holds_alternative<op::Wkv>(op);
}

}  // namespace suri
