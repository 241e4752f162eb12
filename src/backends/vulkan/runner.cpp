#include "backends/vulkan/runner.h"

#include <cstring>

#include "backends/vulkan/lowering.h"
#include "base/stopwatch.h"

namespace suri::vulkan {
namespace {

// Logits are wide, and few steps want more rows of them than this.
constexpr int kUsualOutputRows = 80;

constexpr size_t kRecordingsForEachPass = 32;

size_t taken_bytes(const Taken& taken, const StepShape& shape) {
  return sizeof(float) * taken.width * shape.rows[set_index(taken.rows)];
}

}  // namespace

Layout::Layout(const Program& program, const Capacity& capacity, const WeightOptions& options, Arena& arena)
    : resources(program, capacity, arena), output_rows(std::min(capacity.tokens, kUsualOutputRows)) {
  resources.leaves_tables_in_file = options.use_file && !options.lock;
  for (const auto& [id, pass] : program.passes) {
    for (const bool is_adapted : {false, true}) {
      const Schedule& lowered = schedules[{id, is_adapted}] = lower(pass, resources, is_adapted);
      for (size_t set = 0; set < row_bytes.size(); ++set)
        row_bytes[set] = std::max(row_bytes[set], lowered.row_bytes[set]);
      upload_bytes = std::max(upload_bytes, full_step_bytes(lowered, capacity));
    }
  }
  workspace = arena.take(resources.workspace_bytes);
  scratch = arena.take(row_bytes[0] * capacity.tokens);
}

Runner::Runner(CommandQueue& queue, const Layout& layout) : queue_(queue), layout_(layout) {
  make_room(step_on_device_, queue.device(), layout.upload_bytes, Buffer::Home::kDevice);
  make_room(output_scratch_, queue.device(), layout.output_bytes(), Buffer::Home::kDevice);
}

Frame Runner::frame(const StepShape& shape) const {
  return {step_on_device_->place().for_shader(),
          layout_.workspace.for_shader(),
          {layout_.scratch.for_shader(), output_scratch_->place().for_shader()},
          {static_cast<uint>(layout_.resources.capacity.tokens), shape.rows[1]}};
}

void Runner::forget_recordings(size_t keep) {
  for (; recordings_.size() > keep; recordings_.pop_back()) queue_.free(recordings_.back().commands);
}

void Runner::make_room_for(const StepShape& shape, const Schedule& schedule) {
  const auto fit = [&](std::unique_ptr<Buffer>& buffer, size_t bytes, Buffer::Home home) {
    if (!buffer || buffer->size() < bytes) forget_recordings(0);
    make_room(buffer, queue_.device(), bytes, home);
  };
  fit(step_on_host_, shape.upload_bytes, Buffer::Home::kHost);
  fit(step_on_device_, shape.upload_bytes, Buffer::Home::kDevice);
  size_t results = 0;
  for (const Taken& taken : schedule.taken) results += taken_bytes(taken, shape);
  fit(results_, results, Buffer::Home::kHost);
  fit(output_scratch_, schedule.row_bytes[1] * shape.rows[1], Buffer::Home::kDevice);
}

Commands Runner::record(const StepShape& shape, const Schedule& schedule, size_t first_stage,
                        size_t end_stage) {
  const Commands commands = queue_.begin();
  try {
    commands.barrier();
    if (first_stage == 0) {
      commands.copy(step_on_host_->place(), step_on_device_->place(), shape.upload_bytes);
      commands.barrier();
    }
    const Frame places = frame(shape);
    Recorder recorder(queue_.device(), commands, schedule, shape, places, layout_.resources.workspace_bytes);
    for (size_t stage = first_stage; stage < end_stage; ++stage) {
      for (const auto& launch : schedule.stages[stage].launches) launch(recorder);
      recorder.wait();
    }
    Place target = results_->place();
    for (size_t index = 0; end_stage == schedule.stages.size() && index < schedule.taken.size(); ++index) {
      const Taken& taken = schedule.taken[index];
      const uint set = set_index(taken.rows);
      const Place source = (set == 0 ? layout_.scratch : output_scratch_->place()) +
                           size_t{recorder.place(taken.buffer) - set} * places.capacity[set];
      commands.copy(source, target, taken_bytes(taken, shape));
      target = target + taken_bytes(taken, shape);
    }
    commands.show_to_host();
    queue_.end(commands);
  } catch (...) {
    queue_.free(commands);
    throw;
  }
  return commands;
}

Commands Runner::recording_for(const StepShape& shape, const Schedule& schedule) {
  const auto known = std::ranges::find(recordings_, shape, &Recording::shape);
  if (known != recordings_.end()) {
    recordings_.splice(recordings_.begin(), recordings_, known);
  } else {
    forget_recordings(kRecordingsForEachPass * layout_.resources.program.passes.size());
    recordings_.push_front({shape, record(shape, schedule, 0, schedule.stages.size())});
  }
  return recordings_.front().commands;
}

void Runner::run_profiled(const StepShape& shape, const Schedule& schedule, Profile& profile) {
  for (size_t stage = 0; stage < schedule.stages.size(); ++stage) {
    const Commands commands = record(shape, schedule, stage, stage + 1);
    const Stopwatch watch;
    queue_.run(commands);
    profile[schedule.stages[stage].name] += watch.seconds();
    queue_.free(commands);
  }
}

void Runner::hand_over(const Step& step, const StepShape& shape, const Schedule& schedule,
                       std::span<float> output) const {
  const std::byte* source = results_->data();
  for (const Taken& taken : schedule.taken) {
    const size_t bytes = sizeof(float) * taken.width;
    for (int row = 0; row < step.row_count(taken.rows); ++row) {
      float* target = taken.exchange
                          ? step.exchanged(*taken.exchange, step.token_of(taken.rows, row), taken.width)
                          : &output[static_cast<size_t>(row) * taken.width];
      std::memcpy(target, source + row * bytes, bytes);
    }
    source += taken_bytes(taken, shape);
  }
}

void Runner::run(const Step& step, std::span<float> output, Profile* profile) {
  const bool is_adapted =
      std::ranges::any_of(step.ranges, [](const Range& range) { return !range.adapters.empty(); });
  const Schedule& schedule = layout_.schedule(step.pass, is_adapted);
  const StepShape shape = data_.write(step, schedule, layout_.resources, is_adapted);
  make_room_for(shape, schedule);
  std::ranges::copy(data_.bytes(), step_on_host_->data());
  if (profile == nullptr) {
    queue_.run(recording_for(shape, schedule));
  } else {
    run_profiled(shape, schedule, *profile);
  }
  hand_over(step, shape, schedule, output);
}

// Many times in one submission, which would otherwise take longer than the reading.
double Runner::measure_reading(const Buffer& memory) {
  const Schedule none;
  const StepShape shape;
  const ReadArguments arguments{memory.place().for_shader(), static_cast<uint>(memory.size() / 16)};
  double best = 0;
  double seconds = 0;
  for (int times = 1; seconds < 0.05 && times <= 256; times *= 2) {
    Recorder recorder(queue_.device(), queue_.pending(), none, shape, frame(shape), 0);
    for (int time = 0; time < times; ++time) {
      recorder.dispatch({"read"}, arguments, {divide_up(arguments.vectors, 16 * kGroupSize), 1, 1});
      recorder.wait();
    }
    const Stopwatch watch;
    queue_.run();
    seconds = times == 1 ? 0 : watch.seconds();  // the first also compiles
    best = std::max(best, static_cast<double>(memory.size()) * times / watch.seconds());
  }
  return best;
}

}  // namespace suri::vulkan
