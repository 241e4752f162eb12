#pragma once

#include "backends/vulkan/adapter.h"
#include "backends/vulkan/constants.h"
#include "backends/vulkan/schedule.h"
#include "backends/vulkan/state_store.h"
#include "graph/scratch_planner.h"

namespace suri::vulkan {

// What all the schedules of a program share.
struct Resources {
  Resources(const Program& source, const Capacity& sizes, Arena& arena)
      : program(source), capacity(sizes), constants(source, arena), state(source.state, sizes, arena) {}

  const Program& program;
  const Capacity capacity;
  Constants constants;
  StateStore state;
  AdapterSlots slots;
  size_t workspace_bytes = 16;
  bool leaves_tables_in_file = true;

  void need_workspace(size_t bytes) { workspace_bytes = std::max(workspace_bytes, bytes); }
};

// Collects a pass's stages, and notes how long each buffer lives.
class ScheduleBuilder {
 public:
  // With `is_adapted`, the schedule also applies the ranges' adapters.
  ScheduleBuilder(const Pass& pass, Resources& shared, bool adapted);

  const std::vector<Node>& nodes;
  Resources& resources;
  const bool is_adapted;
  Schedule schedule;

  BufferId add_buffer(size_t width, RowSet rows);
  RowSet rows_of(BufferId buffer) const { return buffers_[buffer].rows; }
  uint width_of(BufferId buffer) const { return buffers_[buffer].width; }

  // For a value that overwrites one which is read no more. Neither may be wider.
  void put_in_place_of(BufferId buffer, BufferId old) { buffers_[buffer].home = buffers_[old].home; }

  void begin_stage(std::string name);

  // Adds to the present stage. kAbsent may be among the buffers that it uses.
  void launch(std::span<const BufferId> used, std::function<void(Recorder&)> record);
  void launch(std::initializer_list<BufferId> used, std::function<void(Recorder&)> record) {
    launch({used.begin(), used.size()}, std::move(record));
  }

  // Joins the stage of row tasks that is open, or begins one. Its rows are those of y, or of x without y.
  void add_task(RowTask task, BufferId y, BufferId x = kAbsent, BufferId other = kAbsent);

  Schedule finish();

 private:
  struct Scratch {
    uint width;  // in words
    RowSet rows;
    Lifetime lifetime;
    BufferId home;  // whose memory it lies in; usually its own
  };

  // Until `finish`, the places in its tasks are the ids of buffers.
  struct RowStage {
    size_t index;
    RowSet rows;
    std::vector<RowTask> tasks;
  };

  void use(BufferId buffer);
  void place_buffers();
  void finish_row_stage(RowStage& stage);

  std::vector<Scratch> buffers_;
  std::vector<RowStage> row_stages_;
};

}  // namespace suri::vulkan
