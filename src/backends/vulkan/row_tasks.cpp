// The arguments of the ops that shaders/rows.comp runs.
#include <bit>
#include <cmath>
#include <numbers>
#include <stdexcept>

#include "backends/vulkan/lowering.h"
#include "base/error.h"

namespace suri::vulkan {
namespace {

// As few threads for each run as keep the whole group busy.
uint team_for(uint size, uint width) {
  return std::clamp(
      std::min(std::bit_ceil(size), kGroupSize / std::min(std::bit_floor(width / size), kGroupSize)), 4U,
      kGroupSize);
}

// The fraction of a turn, in 64 bits.
uvec2 turns_of(float radians) {
  const double turns = radians / (2 * std::numbers::pi);
  const double high = std::isfinite(turns) ? std::ldexp(turns - std::floor(turns), 32) : 0;
  return {static_cast<uint>(std::ldexp(high - std::floor(high), 32)),
          static_cast<uint>(static_cast<uint64_t>(high))};
}

struct TaskMaker {
  ScheduleBuilder& builder;
  ValueId id;
  const Node& node = builder.nodes[id];
  Constants& constants = builder.resources.constants;

  ValueId input(size_t index) const { return index < node.inputs.size() ? node.inputs[index] : kAbsent; }
  uint width(size_t index = 0) const { return builder.width_of(input(index)); }
  void add(const RowTask& task) const { builder.add_task(task, id, input(0), input(1)); }

  template <class... Values>
  static std::array<uint, 6> counts(Values... values) {
    return {static_cast<uint>(values)...};
  }

  static RowTask with(RowTask task, std::array<uint, 6> values) {
    std::ranges::copy(values, task.counts);
    return task;
  }

  void operator()(const op::Norm& norm) const {
    const int64_t gains =
        norm.gain == kAbsent ? norm.size : builder.resources.program.weights[norm.gain].elements();
    add(with({.vectors = {constants.vector(norm.gain), constants.vector(norm.bias)},
              .kind = kNormTask,
              .team = team_for(norm.size, width()),
              .numbers = {norm.epsilon}},
             counts(norm.size, norm.kind == op::Norm::Kind::kLayer, gains)));
  }

  void operator()(const op::Activate& activate) const {
    add(with({.kind = kActivateTask}, counts(activate.function)));
  }
  void operator()(const op::Add& /*add*/) const { add({.kind = kAddTask}); }
  void operator()(const op::Multiply& /*multiply*/) const { add({.kind = kMultiplyTask}); }
  void operator()(const op::SelectOutputs& /*select*/) const { add({.kind = kSelectTask}); }
  void operator()(const op::Scale& scale) const {
    add({.kind = kScaleTask, .numbers = {scale.factor, scale.offset}});
  }
  void operator()(const op::Constant& constant) const {
    add({.vectors = {constants.vector(constant.values)}, .kind = kConstantTask});
  }
  void operator()(const op::Mix& mix) const { add(with({.kind = kMixTask}, counts(mix.parts))); }
  void operator()(const op::Sum& sum) const {
    add(with({.kind = kSumTask, .team = team_for(sum.size, width())}, counts(sum.size)));
  }
  void operator()(const op::MatchLength& match) const {
    add({.kind = kMatchLengthTask, .team = team_for(width(1), width()), .numbers = {match.least}});
  }
  void operator()(const op::KeepOutliers& keep) const {
    add({.kind = kKeepOutliersTask, .team = kGroupSize, .numbers = {keep.deviations}});
  }
  void operator()(const op::Xielu& xielu) const {
    add({.kind = kXieluTask, .numbers = {xielu.positive, xielu.negative, xielu.slope, xielu.epsilon}});
  }
  void operator()(const op::ScaleByPosition& scale) const {
    add(with({.kind = kScaleByPositionTask, .numbers = {scale.factor}},
             counts(scale.interval, scale.offset)));
  }
  void operator()(const op::Rope& rope) const {
    add(with({.kind = kRopeTask}, counts(rope.head_size, rope.style == RopeStyle::kPairs)));
  }

  void operator()(const op::Join& join) const {
    int done = 0;
    for (const auto [source, first, count] : join.runs) {
      builder.add_task(with({.kind = kCopyTask}, counts(first, done, count)), id, input(source));
      done += count;
    }
  }

  void operator()(const op::RopeAngles& angles) const {
    std::vector<uvec2> turns(angles.frequencies.size());
    std::ranges::transform(angles.frequencies, turns.begin(), turns_of);
    std::vector<uint> axes(angles.axes.begin(), angles.axes.end());
    axes.resize(turns.size());
    add({.vectors = {constants.add(std::move(turns)), constants.add(std::move(axes))},
         .kind = kAnglesTask,
         .numbers = {angles.magnitude}});
  }

  void operator()(const op::Store& store) const {
    const StateStore::Layer& layer = builder.resources.state.layer(store.state);
    for (const auto& [plane, x] : {std::pair(layer.keys, input(0)), std::pair(layer.values, input(1))})
      builder.add_task(with({.vectors = {constants.add(std::vector{plane})}, .kind = kStoreTask},
                            counts(layer.rows.group)),
                       kAbsent, x);
  }

  void operator()(const op::Route& route) const {
    if (width() > kMostExperts)
      throw LimitError("{} experts are more than the {} that a GPU can choose from", width(), kMostExperts);
    add(with({.vectors = {constants.vector(route.bias), constants.vector(route.factors)},
              .kind = kRouteTask,
              .numbers = {route.scale, op::Route::kMinWeightSum}},
             counts(route.gating == op::Route::Gating::kSigmoid, route.normalise, route.groups,
                    route.groups_used, route.group_members)));
  }

  template <class Other>
  void operator()(const Other& /*op*/) const {
    throw std::logic_error("the op is not row-wise");
  }
};

}  // namespace

void lower_row_op(ScheduleBuilder& builder, ValueId id) {
  std::visit(TaskMaker{builder, id}, builder.nodes[id].op);
}

}  // namespace suri::vulkan
