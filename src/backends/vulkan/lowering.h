#pragma once

#include "backends/vulkan/schedule_builder.h"

namespace suri::vulkan {

Schedule lower(const Pass& pass, Resources& resources, bool is_adapted);

// The parts of that. Each adds what computes one node.
void lower_row_op(ScheduleBuilder& builder, ValueId id);
void lower_attention(ScheduleBuilder& builder, ValueId id);
void lower_convolution(ScheduleBuilder& builder, ValueId id);
void lower_scan(ScheduleBuilder& builder, ValueId id);

}  // namespace suri::vulkan
