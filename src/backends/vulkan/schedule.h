#pragma once

#include <bit>

#include "backends/vulkan/commands.h"
#include "graph/state.h"

namespace suri::vulkan {

static_assert(std::size(RangeInfo{}.pages_at) == kMaxGroups);

inline uint set_index(RowSet rows) { return rows == RowSet::kAll ? 0 : 1; }

// Exact up to 16, and then in four steps for each doubling.
inline uint round_size(uint size) { return size <= 16 ? size : round_up(size, std::bit_floor(size) / 4); }

// The sizes of a step, rounded up. Commands depend on nothing else, so one recording serves many steps.
struct StepShape {
  PassId pass{};
  bool is_adapted = false;
  std::array<uint, 2> rows{};  // for each row set
  std::array<uint, 2> runs{};
  std::array<uint, 2> longest_run{};
  uint ranges = 0;
  std::array<uint, kMaxGroups> segments{};  // the most that one range sees
  size_t upload_bytes = 0;

  bool operator==(const StepShape&) const = default;
};

using BufferId = int;  // a node's is its ValueId

class Recorder;

// Dispatches that may run at the same time.
struct Stage {
  std::string name;
  std::vector<std::function<void(Recorder&)>> launches;
};

// A value that comes from the host.
struct Given {
  const Node* node;
  bool is_on_device = false;  // it is a row of a table that the device holds
};

// A value that goes to the host: the pass's output, or one that is sent.
struct Taken {
  BufferId buffer;
  int width;
  RowSet rows;
  std::optional<size_t> exchange;
};

// A pass, ready to be recorded for any shape.
struct Schedule {
  std::vector<Stage> stages;
  std::vector<uint> places;           // by BufferId
  std::array<size_t, 2> row_bytes{};  // of scratch, in each row set
  std::vector<Given> given;
  std::vector<Taken> taken;
};

class Recorder {
 public:
  Recorder(Device& device, Commands commands, const Schedule& schedule, const StepShape& shape,
           const Frame& frame, size_t workspace_bytes)
      : device_(device),
        commands_(commands),
        schedule_(schedule),
        shape_(shape),
        frame_(frame),
        workspace_bytes_(workspace_bytes) {}

  const StepShape& shape() const { return shape_; }
  size_t workspace_bytes() const { return workspace_bytes_; }
  uint place(BufferId buffer) const { return buffer == kAbsent ? kNowhere : schedule_.places[buffer]; }
  uint set_of(BufferId buffer) const { return place(buffer) & 1; }
  uint rows(BufferId buffer) const { return shape_.rows[set_of(buffer)]; }

  template <class Arguments>
  void dispatch(const Kernel& kernel, const Arguments& arguments, std::array<uint, 3> groups) {
    static_assert(sizeof(Frame) + sizeof(Arguments) <= kPushBytes);
    dispatch_bytes(kernel, std::as_bytes(std::span(&arguments, 1)), groups);
  }

  // What is dispatched next waits for all that has been.
  void wait();

 private:
  void dispatch_bytes(const Kernel& kernel, std::span<const std::byte> arguments, std::array<uint, 3> groups);

  Device& device_;
  Commands commands_;
  const Schedule& schedule_;
  const StepShape& shape_;
  Frame frame_;
  size_t workspace_bytes_;
  bool has_work_in_flight_ = false;
};

}  // namespace suri::vulkan
