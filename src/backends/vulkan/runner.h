#pragma once

#include <list>

#include "backends/vulkan/step_data.h"

namespace suri::vulkan {

// A program laid out in an arena. If that only counts, this is its plan.
struct Layout {
  Layout(const Program& program, const Capacity& capacity, const WeightOptions& options, Arena& arena);

  const Schedule& schedule(PassId pass, bool is_adapted) const { return schedules.at({pass, is_adapted}); }

  size_t output_bytes() const { return row_bytes[1] * output_rows; }

  Resources resources;
  std::map<std::pair<PassId, bool>, Schedule> schedules;
  std::array<size_t, 2> row_bytes{};  // of scratch, the most in each row set
  uint output_rows = 0;               // that there is room for at first
  size_t upload_bytes = 0;            // likewise, for a step's input
  Place workspace;
  Place scratch;  // for the rows of all tokens
};

// Runs steps, and keeps the commands that it has recorded for them.
class Runner {
 public:
  Runner(CommandQueue& queue, const Layout& layout);

  // With a profile, each stage is a submission of its own.
  void run(const Step& step, std::span<float> output, Profile* profile);

  // Bytes a second.
  double measure_reading(const Buffer& memory);

 private:
  struct Recording {
    StepShape shape;
    Commands commands;
  };

  Frame frame(const StepShape& shape) const;
  void make_room_for(const StepShape& shape, const Schedule& schedule);
  void forget_recordings(size_t keep);
  Commands record(const StepShape& shape, const Schedule& schedule, size_t first_stage, size_t end_stage);
  Commands recording_for(const StepShape& shape, const Schedule& schedule);
  void run_profiled(const StepShape& shape, const Schedule& schedule, Profile& profile);
  void hand_over(const Step& step, const StepShape& shape, const Schedule& schedule,
                 std::span<float> output) const;

  CommandQueue& queue_;
  const Layout& layout_;
  StepData data_;

  // These grow with the steps that come. Recordings name them, and so go when one is replaced.
  std::unique_ptr<Buffer> step_on_host_;
  std::unique_ptr<Buffer> step_on_device_;
  std::unique_ptr<Buffer> output_scratch_;
  std::unique_ptr<Buffer> results_;
  std::list<Recording> recordings_;  // the last used first
};

}  // namespace suri::vulkan
