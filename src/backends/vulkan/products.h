#pragma once

#include "backends/vulkan/schedule_builder.h"

namespace suri::vulkan {

struct Product {
  op::MatMul linear;
  BufferId x = kAbsent;
  BufferId y = kAbsent;

  // Fused with it.
  std::optional<op::MatMul> gate;  // of the same type
  Activation function = Activation::kIdentity;
  BufferId residual = kAbsent;

  // For heads and experts; see Entries.
  uint parts = kWholeMatrix;
  uint fan = 1;
  uint x_fan = 1;
  BufferId routing = kAbsent;
  bool weighs = false;
};

// Adds the stages of products.
class ProductLowering {
 public:
  explicit ProductLowering(ScheduleBuilder& builder) : builder_(builder) {}

  // Whether one kernel can multiply by both, and gate.
  bool can_fuse(const op::MatMul& gate, const op::MatMul& up) const;

  // They run side by side.
  void add(std::span<const Product> products, const std::string& name);
  void add_experts(ValueId id);

  // For the rows of a table that were looked up.
  void adapt_lookup(WeightId table, BufferId y, uint given);

 private:
  BufferId input_for(const Product& product);
  void launch(const Product& product, BufferId input);
  void launch_adapters(const Product& product);

  ScheduleBuilder& builder_;
  std::map<std::pair<BufferId, bool>, BufferId> quantized_;  // by the floats, and whether it is fine
};

}  // namespace suri::vulkan
