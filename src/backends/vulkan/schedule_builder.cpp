#include "backends/vulkan/schedule_builder.h"

#include <climits>

#include "base/error.h"

namespace suri::vulkan {
namespace {

// How many groups may share a row. They can only if no thread reads what another wrote.
uint shares_of_a_row(std::span<const RowTask> tasks) {
  const uint width = tasks[0].y.width;
  const auto keeps_to_its_values = [&](const RowTask& task) {
    return task.y.width == width && (task.kind == kActivateTask || task.kind == kAddTask ||
                                     task.kind == kScaleTask || task.kind == kXieluTask);
  };
  if (std::ranges::all_of(tasks, keeps_to_its_values)) return divide_up(width, 4 * kGroupSize);
  const auto quantizes = [](const RowTask& task) { return task.kind == kQuantizeTask; };
  return std::ranges::all_of(tasks, quantizes) ? divide_up(tasks[0].x.width, 8 * kGroupSize) : 1;
}

}  // namespace

ScheduleBuilder::ScheduleBuilder(const Pass& pass, Resources& shared, bool adapted)
    : nodes(pass.nodes), resources(shared), is_adapted(adapted) {
  for (const Node& node : nodes) add_buffer(node.width, node.rows);
}

BufferId ScheduleBuilder::add_buffer(size_t width, RowSet rows) {
  if (width > INT_MAX / sizeof(float)) throw LimitError("a row of {} values is too wide for a GPU", width);
  const auto id = static_cast<BufferId>(buffers_.size());
  buffers_.push_back({static_cast<uint>(width), rows, {sizeof(float) * width, INT_MAX, -1}, id});
  return id;
}

void ScheduleBuilder::begin_stage(std::string name) { schedule.stages.push_back({std::move(name)}); }

void ScheduleBuilder::use(BufferId buffer) {
  if (buffer == kAbsent) return;
  Lifetime& lifetime = buffers_[buffers_[buffer].home].lifetime;
  lifetime.last = static_cast<int>(schedule.stages.size());
  lifetime.first = std::min(lifetime.first, lifetime.last);
}

void ScheduleBuilder::launch(std::span<const BufferId> used, std::function<void(Recorder&)> record) {
  for (const BufferId buffer : used) use(buffer);
  schedule.stages.back().launches.push_back(std::move(record));
}

void ScheduleBuilder::add_task(RowTask task, BufferId y, BufferId x, BufferId other) {
  const RowSet rows = rows_of(y == kAbsent ? x : y);
  if (row_stages_.empty() || row_stages_.back().index + 1 != schedule.stages.size() ||
      row_stages_.back().rows != rows) {
    row_stages_.push_back({schedule.stages.size(), rows});
    begin_stage("norms, rope and other row-wise ops");
  }
  for (const auto& [target, buffer] : {std::pair(&task.y, y), {&task.x, x}, {&task.other, other}}) {
    use(buffer);
    if (buffer != kAbsent) *target = {static_cast<uint>(buffer), width_of(buffer)};
  }
  row_stages_.back().tasks.push_back(task);
}

// Offsets are planned for one row, and so hold for any count of them.
void ScheduleBuilder::place_buffers() {
  for (const Taken& taken : schedule.taken) use(taken.buffer);
  schedule.places.resize(buffers_.size());
  for (const RowSet rows : {RowSet::kAll, RowSet::kOutputs}) {
    std::vector<Lifetime> lifetimes(buffers_.size());
    for (size_t id = 0; id < buffers_.size(); ++id) {
      if (buffers_[id].rows == rows && buffers_[id].lifetime.last >= 0) lifetimes[id] = buffers_[id].lifetime;
    }
    const ScratchPlan plan = plan_scratch(lifetimes);
    schedule.row_bytes[set_index(rows)] = plan.bytes;
    for (size_t id = 0; id < buffers_.size(); ++id) {
      if (buffers_[id].rows == rows)
        schedule.places[id] = static_cast<uint>(plan.offsets[buffers_[id].home]) | set_index(rows);
    }
  }
}

void ScheduleBuilder::finish_row_stage(RowStage& stage) {
  uint kinds = 0;
  for (RowTask& task : stage.tasks) {
    kinds |= 1U << task.kind;
    for (Rows* rows : {&task.x, &task.other, &task.y}) rows->place = schedule.places[rows->place];
  }
  const uint shares = shares_of_a_row(stage.tasks);
  RowsArguments arguments{.count = static_cast<uint>(stage.tasks.size()), .set = set_index(stage.rows)};
  arguments.tasks = resources.constants.add(std::move(stage.tasks));
  schedule.stages[stage.index].launches.emplace_back([kinds, shares, arguments](Recorder& recorder) {
    recorder.dispatch({"rows", {kinds}}, arguments, {shares, recorder.shape().rows[arguments.set], 1});
  });
}

Schedule ScheduleBuilder::finish() {
  place_buffers();
  for (RowStage& stage : row_stages_) finish_row_stage(stage);
  return std::move(schedule);
}

}  // namespace suri::vulkan
