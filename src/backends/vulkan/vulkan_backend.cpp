#include "backends/vulkan/vulkan_backend.h"

#include "backends/vulkan/runner.h"
#include "base/error.h"

namespace suri {
namespace vulkan {
namespace {

class VulkanExecutor final : public Executor {
 public:
  VulkanExecutor(std::shared_ptr<Device> device, const Program& program, const Capacity& capacity,
                 const WeightOptions& options, const Arena& rehearsal, int threads)
      : device_(std::move(device)),
        arena_(*device_, rehearsal),
        layout_(program, capacity, options, arena_),
        queue_(*device_),
        runner_(queue_, layout_) {
    state().clear_slots(queue_);
    layout_.resources.constants.upload(queue_, threads, options.progress);
  }

  void run(const Step& step, std::span<float> output) override {
    if (step.size() > 0) runner_.run(step, output, profile_);
  }

  std::unique_ptr<LoadedAdapter> load_adapter(AdapterWeights weights) const override {
    return std::make_unique<Adapter>(device_, layout_.resources.slots, weights);
  }

  void set_profile(Profile* profile) override { profile_ = profile; }

  std::optional<DeviceLimits> measure_limits() override {
    return DeviceLimits{
        .bytes = runner_.measure_reading(**std::ranges::max_element(arena_.buffers(), {}, &Buffer::size))};
  }

  void copy_page(int group, PageId from, PageId to) override { state().copy_page(queue_, group, from, to); }
  void copy_slot(SlotId from, SlotId to) override { state().copy_slot(queue_, from, to); }

  void read_rows(StateId id, PageId page, int first, std::span<std::byte> rows) override {
    state().read_rows(queue_, id, page, first, rows);
  }
  void write_rows(StateId id, PageId page, int first, std::span<const std::byte> rows) override {
    state().write_rows(queue_, id, page, first, rows);
  }

  void read_block(BlockId block, SlotId slot, std::span<float> values) override {
    std::copy_n(queue_.download(place_of(block, slot), values.size_bytes()), values.size_bytes(),
                std::as_writable_bytes(values).begin());
  }

  void write_block(BlockId block, SlotId slot, std::span<const float> values) override {
    queue_.upload(place_of(block, slot), std::as_bytes(values));
  }

 private:
  const StateStore& state() const { return layout_.resources.state; }
  Place place_of(BlockId block, SlotId slot) const {
    return state().slot(slot) + sizeof(float) * state().block_offset(block);
  }

  std::shared_ptr<Device> device_;
  Arena arena_;
  Layout layout_;
  CommandQueue queue_;
  Runner runner_;
  Profile* profile_ = nullptr;
};

class VulkanBackend final : public Backend {
 public:
  VulkanBackend(PhysicalDevice physical, const VulkanOptions& options)
      : physical_(std::move(physical)), options_(options) {}

  std::string name() const override {
    return fmt::format("{} ({})", physical_.info.name, physical_.info.description);
  }

  MemoryPlan plan(const Program& program, const Capacity& capacity,
                  const WeightOptions& options) const override {
    Arena counter;
    const Layout layout(program, capacity, options, counter);
    const Resources& resources = layout.resources;
    return {.weights = resources.constants.bytes(),
            .cache = resources.state.bytes(),
            .scratch = resources.workspace_bytes + layout.row_bytes[0] * capacity.tokens +
                       layout.output_bytes() + layout.upload_bytes,
            .page_bytes = resources.state.page_bytes(),
            .slot_bytes = resources.state.slot_bytes()};
  }

  std::unique_ptr<Executor> load(const Program& program, const Capacity& capacity,
                                 const WeightOptions& options) const override {
    if (options.tally_inputs) throw UnsupportedError("only the CPU can tally a matrix's inputs");
    Arena rehearsal;
    const Layout counted(program, capacity, options, rehearsal);
    if (!device_) device_ = Device::open(physical_, options_.integer_dot);
    return std::make_unique<VulkanExecutor>(device_, program, capacity, options, rehearsal, options_.threads);
  }

 private:
  PhysicalDevice physical_;
  VulkanOptions options_;
  mutable std::shared_ptr<Device> device_;
};

}  // namespace
}  // namespace vulkan

std::vector<GpuInfo> list_gpus() {
  std::vector<GpuInfo> gpus;
  for (const vulkan::PhysicalDevice& device : vulkan::list_physical_devices()) gpus.push_back(device.info);
  return gpus;
}

std::unique_ptr<Backend> make_vulkan_backend(const VulkanOptions& options) {
  const std::vector<vulkan::PhysicalDevice> devices = vulkan::list_physical_devices();
  if (options.gpu < 0 || options.gpu >= std::ssize(devices))
    throw ArgumentError("there is no device Vulkan{}", options.gpu);
  const GpuInfo& info = devices[options.gpu].info;
  if (!info.refusal.empty())
    throw UnsupportedError("{} ({}) cannot be used: {}", info.name, info.description, info.refusal);
  return std::make_unique<vulkan::VulkanBackend>(devices[options.gpu], options);
}

}  // namespace suri
