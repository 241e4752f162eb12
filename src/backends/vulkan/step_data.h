#pragma once

#include "backends/vulkan/schedule_builder.h"

namespace suri::vulkan {

// What the host sends for the longest range. A step of many ranges may need a little more.
size_t full_step_bytes(const Schedule& schedule, const Capacity& capacity);

// A step as the shaders read it: a StepHeader and all that follows it.
class StepData {
 public:
  StepShape write(const Step& step, const Schedule& schedule, const Resources& resources, bool is_adapted);
  std::span<const std::byte> bytes() const { return bytes_; }

 private:
  // Both return the offset.
  uint make_room(size_t bytes);
  template <class T>
  uint add(std::span<const T> values);
  template <class T>
  void put(uint first, size_t index, const T& value);

  uint add_tokens(const Step& step);
  uint add_runs(const Step& step, RowSet rows, StepShape& shape);
  uint add_pages(const Range& range, int group, const Resources& resources, StepShape& shape);
  uint add_ranges(const Step& step, const Resources& resources, StepShape& shape);
  GivenRow add_given_row(const Step& step, int token, const Given& given, const Program& program);
  uint add_given(const Step& step, const Schedule& schedule, const Program& program);

  std::vector<std::byte> bytes_;
};

}  // namespace suri::vulkan
