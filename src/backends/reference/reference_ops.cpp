#include "backends/reference/reference_ops.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "backends/reference/reference_adapter.h"
#include "backends/reference/reference_math.h"
#include "backends/reference/reference_scans.h"

namespace suri::reference {
namespace {

void softmax(Doubles& values) {
  const double top = *std::max_element(values.begin(), values.end());
  double sum = 0;
  for (double& value : values) sum += value = std::exp(value - top);
  for (double& value : values) value /= sum;
}

// The indices of the `count` largest values, the largest first.
std::vector<int> best(const Doubles& values, int count) {
  std::vector<int> order(values.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](int a, int b) { return values[a] > values[b]; });
  order.resize(std::min<size_t>(count, order.size()));
  return order;
}

struct Definitions : TokenContext {
  Floats weight_row(WeightId id, int64_t row) const {
    Floats values(program.weights[id].columns());
    program.weights[id].read_floats(row, values);
    return values;
  }

  Floats multiply(WeightId id, const Floats& x, int expert = 0) const {
    const int64_t rows = program.weights[id].shape[1];
    Floats y(rows);
    for (int64_t row = 0; row < rows; ++row) {
      y[row] = static_cast<float>(dot(weight_row(id, expert * rows + row).data(), x.data(), x.size()));
    }
    adapt_product(step.range_of(token), id, expert, x, y);
    return y;
  }

  double relative_bias(const op::RelativeBias& bias, int head, int distance) const {
    if (bias.table == kAbsent) return 0;
    const auto buckets = static_cast<int>(program.weights[bias.table].rows());
    return weight_row(bias.table, bias.bucket(distance, buckets))[head];
  }

  Floats operator()(const op::Embed& embed) const {
    const Tensor& table = program.weights[embed.table];
    const int64_t row = step.table_row(embed.index, token, table.rows());
    if (row < 0) {
      const float* given = step.embedding_of(token, static_cast<int>(table.columns()));
      return {given, given + table.columns()};
    }
    Floats y = weight_row(embed.table, row);
    adapt_table_row(step.range_of(token), embed.table, row, y);
    return y;
  }

  Floats operator()(const op::Norm& norm) const {
    const Floats gain = norm.gain == kAbsent ? Floats{1} : program.weights[norm.gain].to_floats();
    const Floats bias = optional_vector(norm.bias, gain.size());
    const Floats& x = inputs[0];
    Doubles y(x.size());
    for (size_t start = 0; start < x.size(); start += norm.size) {
      const size_t end = start + norm.size;
      double mean = 0;
      if (norm.kind == op::Norm::Kind::kLayer)
        mean = std::accumulate(&x[start], x.data() + end, 0.0) / norm.size;
      double variance = 0;
      for (size_t i = start; i < end; ++i) variance += (x[i] - mean) * (x[i] - mean) / norm.size;
      for (size_t i = start; i < end; ++i) {
        y[i] = (x[i] - mean) / std::sqrt(variance + norm.epsilon) * gain[i % gain.size()] +
               bias[i % bias.size()];
      }
    }
    return to_floats(y);
  }

  Floats operator()(const op::MatMul& matmul) const {
    Floats y = multiply(matmul.matrix, inputs[0]);
    const Floats bias = optional_vector(matmul.bias, y.size());
    for (size_t i = 0; i < y.size(); ++i) y[i] += bias[i];
    return y;
  }

  Floats operator()(const op::Activate& activate) const {
    Floats y = inputs[0];
    for (size_t i = 0; i < y.size(); ++i) {
      y[i] = static_cast<float>(inputs.size() == 2 ? apply(activate.function, y[i], inputs[1][i])
                                                   : apply(activate.function, y[i]));
    }
    return y;
  }

  Floats operator()(const op::Add& /*add*/) const {
    Floats y = inputs[0];
    for (size_t i = 0; i < y.size(); ++i) y[i] += inputs[1][i];
    return y;
  }

  Floats operator()(const op::Scale& scale) const {
    Floats y = inputs[0];
    for (float& value : y) value = value * scale.factor + scale.offset;
    return y;
  }

  Floats operator()(const op::HeadMatMul& matmul) const {
    const Shape& shape = program.weights[matmul.matrices].shape;
    Floats y;
    for (int head = 0; head < shape[2]; ++head) {
      const auto part = inputs[0].begin() + head * shape[0];
      std::ranges::copy(multiply(matmul.matrices, {part, part + shape[0]}, head), std::back_inserter(y));
    }
    return y;
  }

  Floats operator()(const op::Hidden& hidden) const {
    const auto row = step.hidden.subspan(static_cast<size_t>(token) * hidden.width, hidden.width);
    return {row.begin(), row.end()};
  }

  Floats operator()(const op::Injected& injected) const {
    const float* given = step.injected_of(token, injected);
    return given == nullptr ? Floats(injected.width) : Floats(given, given + injected.width);
  }

  Floats operator()(const op::Send& send) const {
    std::ranges::copy(inputs[0], step.exchanged(send.first, token, static_cast<int>(inputs[0].size())));
    return {};
  }

  Floats operator()(const op::Receive& receive) const {
    const float* row = step.exchanged(receive.first, token, receive.width);
    return {row, row + receive.width};
  }

  Floats operator()(const op::Constant& constant) const {
    return program.weights[constant.values].to_floats();
  }

  Floats operator()(const op::Join& join) const {
    Floats y;
    for (const auto [input, first, count] : join.runs)
      std::copy_n(&inputs[input][first], count, std::back_inserter(y));
    return y;
  }

  Floats operator()(const op::Multiply& /*multiply*/) const {
    Floats y = inputs[0];
    for (size_t i = 0; i < y.size(); ++i) y[i] *= inputs[1][i / (y.size() / inputs[1].size())];
    return y;
  }

  Floats operator()(const op::Sum& sum) const {
    Doubles y(inputs[0].size() / sum.size);
    for (size_t i = 0; i < inputs[0].size(); ++i) y[i / sum.size] += inputs[0][i];
    return to_floats(y);
  }

  Floats operator()(const op::Mix& mix) const {
    const size_t width = inputs[0].size() / mix.parts;
    Doubles y(inputs[1].size() / mix.parts * width);
    for (size_t i = 0; i < y.size(); ++i) {
      for (int part = 0; part < mix.parts; ++part)
        y[i] += double{inputs[1][i / width * mix.parts + part]} * inputs[0][part * width + i % width];
    }
    return to_floats(y);
  }

  Floats operator()(const op::MatchLength& match) const {
    const size_t size = inputs[1].size();
    const auto mean_square = [&](const float* run) {
      return dot(run, run, size) / static_cast<double>(size);
    };
    Doubles y(inputs[0].begin(), inputs[0].end());
    for (size_t start = 0; start < y.size(); start += size) {
      const double factor = std::sqrt(mean_square(inputs[1].data()) /
                                      std::max<double>(mean_square(&inputs[0][start]), match.least));
      for (size_t i = start; i < start + size; ++i) y[i] *= factor;
    }
    return to_floats(y);
  }

  Floats operator()(const op::KeepOutliers& keep) const {
    Doubles y(inputs[0].begin(), inputs[0].end());
    const auto size = static_cast<double>(y.size());
    const double mean = std::accumulate(y.begin(), y.end(), 0.0) / size;
    double variance = 0;
    for (const double value : y) variance += (value - mean) * (value - mean) / size;
    for (double& value : y) value = std::max(value - mean - keep.deviations * std::sqrt(variance), 0.0);
    return to_floats(y);
  }

  Floats operator()(const op::Xielu& xielu) const {
    Doubles y(inputs[0].begin(), inputs[0].end());
    for (double& x : y)
      x = xielu.slope * x + (x > 0 ? xielu.positive * x * x
                                   : xielu.negative * (std::expm1(std::min<double>(x, xielu.epsilon)) - x));
    return to_floats(y);
  }

  Floats operator()(const op::ScaleByPosition& scale) const {
    return (*this)(op::Scale{scale.at(step.positions[token][0])});
  }

  Floats operator()(const op::RopeAngles& angles) const {
    const size_t pairs = angles.frequencies.size();
    Doubles y(2 * pairs);
    for (size_t i = 0; i < pairs; ++i) {
      const double angle =
          double{angles.frequencies[i]} * step.positions[token][angles.axes.empty() ? 0 : angles.axes[i]];
      y[i] = std::cos(angle) * angles.magnitude;
      y[pairs + i] = std::sin(angle) * angles.magnitude;
    }
    return to_floats(y);
  }

  Floats operator()(const op::Rope& rope) const {
    const Floats& x = inputs[0];
    const size_t pairs = inputs[1].size() / 2;
    Doubles y(x.begin(), x.end());
    for (size_t head = 0; head < x.size(); head += rope.head_size) {
      for (size_t i = 0; i < pairs; ++i) {
        const size_t a = head + (rope.style == RopeStyle::kPairs ? 2 * i : i);
        const size_t b = a + (rope.style == RopeStyle::kPairs ? 1 : pairs);
        const double cosine = inputs[1][i];
        const double sine = inputs[1][pairs + i];
        y[a] = x[a] * cosine - x[b] * sine;
        y[b] = x[a] * sine + x[b] * cosine;
      }
    }
    return to_floats(y);
  }

  Floats operator()(const op::Store& store) const {
    const Range& range = step.range_of(token);
    state.store(store.state, range, range.cache_index + token - range.first, inputs[0], inputs[1]);
    return {};
  }

  Floats operator()(const op::Attention& attention) const {
    const RowState& rows = program.state.rows[attention.state];
    const Range& range = step.range_of(token);
    const RowSpan seen = range.visible_rows(token, program.state.groups[rows.group].retention);
    const int own_index = range.cache_index + token - range.first;
    const size_t key_size = rows.key_size;
    const size_t value_size = rows.value_size;
    Doubles y(attention.heads * value_size);
    for (int head = 0; head < attention.heads && seen.begin < seen.end; ++head) {
      const int stored = head / (attention.heads / rows.heads);
      Doubles scores;
      for (int index = seen.begin; index < seen.end; ++index) {
        const Floats key = state.key(attention.state, range, index, stored);
        double score = attention.scale * dot(&inputs[0][head * key_size], key.data(), key_size);
        if (attention.softcap != 0) score = attention.softcap * std::tanh(score / attention.softcap);
        scores.push_back(score + relative_bias(attention.bias, head, index - own_index));
      }
      if (attention.sinks != kAbsent) scores.push_back(program.weights[attention.sinks].to_floats()[head]);
      softmax(scores);
      for (int index = seen.begin; index < seen.end; ++index) {
        const Floats values = state.value(attention.state, range, index, stored);
        for (size_t i = 0; i < value_size; ++i)
          y[head * value_size + i] += scores[index - seen.begin] * values[i];
      }
    }
    return to_floats(y);
  }

  Floats operator()(const op::Route& route) const {
    Doubles scores(inputs[0].begin(), inputs[0].end());
    if (route.gating == op::Route::Gating::kSoftmax) {
      softmax(scores);
    } else {
      for (double& score : scores) score = sigmoid(score);
    }
    const Floats bias = optional_vector(route.bias, scores.size());
    const size_t group_size = scores.size() / route.groups;
    std::vector<Doubles> groups(route.groups);
    for (size_t i = 0; i < scores.size(); ++i) groups[i / group_size].push_back(scores[i] + bias[i]);

    Doubles group_scores(route.groups);
    for (int group = 0; group < route.groups; ++group) {
      for (const int member : best(groups[group], route.group_members))
        group_scores[group] += groups[group][member];
    }
    Doubles candidates(scores.size(), -HUGE_VAL);
    for (const int group : best(group_scores, route.groups_used)) {
      std::copy(groups[group].begin(), groups[group].end(), &candidates[group * group_size]);
    }

    const std::vector<int> chosen = best(candidates, route.used);
    double sum = 0;
    for (const int expert : chosen) sum += scores[expert];
    const double divisor = route.normalise ? std::max<double>(sum, op::Route::kMinWeightSum) : 1;
    Doubles y(chosen.begin(), chosen.end());
    const Floats factors =
        route.factors == kAbsent ? Floats(scores.size(), 1) : program.weights[route.factors].to_floats();
    for (const int expert : chosen) y.push_back(scores[expert] / divisor * route.scale * factors[expert]);
    return to_floats(y);
  }

  Floats operator()(const op::Experts& experts) const {
    const Floats& routing = inputs[1];
    const size_t used = routing.size() / 2;
    Doubles y(inputs[0].size());
    for (size_t choice = 0; choice < used; ++choice) {
      const auto expert = static_cast<int>(routing[choice]);
      const auto project = [&](WeightId matrix, WeightId bias, const Floats& x, float factor) {
        Floats result = multiply(matrix, x, expert);
        const Floats offsets = optional_vector(bias, result.size() * (expert + 1));
        for (size_t i = 0; i < result.size(); ++i)
          result[i] = result[i] * factor + offsets[expert * result.size() + i];
        return result;
      };
      const float before = experts.weighs_input ? routing[used + choice] : 1;
      const double after = experts.weighs_input ? 1 : routing[used + choice];
      Floats hidden = project(experts.up, experts.up_bias, inputs[0], before);
      const Floats gates =
          experts.gate == kAbsent ? Floats{} : project(experts.gate, experts.gate_bias, inputs[0], before);
      for (size_t i = 0; i < hidden.size(); ++i)
        hidden[i] = static_cast<float>(gates.empty() ? apply(experts.function, hidden[i])
                                                     : apply(experts.function, gates[i], hidden[i]));
      const Floats result = project(experts.down, experts.down_bias, hidden, 1);
      for (size_t i = 0; i < y.size(); ++i) y[i] += after * result[i];
    }
    return to_floats(y);
  }

  Floats operator()(const op::Convolve& convolve) const { return advance(convolve, *this); }
  Floats operator()(const op::Mamba2Scan& scan) const { return advance(scan, *this); }
  Floats operator()(const op::DeltaNet& net) const { return advance(net, *this); }
  Floats operator()(const op::MambaScan& scan) const { return advance(scan, *this); }
  Floats operator()(const op::Wkv& wkv) const { return advance(wkv, *this); }

  Floats operator()(const op::SelectOutputs& /*select*/) const { return inputs[0]; }
};

}  // namespace

Floats evaluate(const Op& op, const TokenContext& context) { return std::visit(Definitions{context}, op); }

}  // namespace suri::reference
