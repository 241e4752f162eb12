#include "engine/devices.h"

#include <cmath>
#include <numeric>

#include "backends/split/split_backend.h"
#include "base/log.h"
#include "base/machine.h"
#include "base/range.h"
#include "engine/largest_passing.h"
#include "engine/ranks.h"
#include "text/regex.h"

namespace suri {
namespace {

constexpr uint64_t kMostSpareBytes = uint64_t{512} << 20;

int gpu_named(const std::vector<GpuInfo>& gpus, const std::string& name) {
  const auto found = std::ranges::find(gpus, name, &GpuInfo::name);
  if (found != gpus.end()) return static_cast<int>(found - gpus.begin());
  std::string known;
  for (const GpuInfo& gpu : gpus)
    known += fmt::format("{}{} ({})", known.empty() ? "" : ", ", gpu.name, gpu.description);
  throw ArgumentError("unknown device {}; {}", quote(name),
                      known.empty() ? "no Vulkan device was found" : "there is " + known);
}

std::vector<int> choose_gpus(const std::vector<GpuInfo>& gpus, const GpuOptions& options) {
  std::vector<int> chosen;
  if (options.devices) {
    for (const std::string& name : *options.devices) {
      if (std::ranges::count(*options.devices, name) > 1)
        throw ArgumentError("the device {} is named twice", quote(name));
      chosen.push_back(gpu_named(gpus, name));
    }
    return chosen;
  }
  for (const bool shares_memory : {false, true}) {
    for (int index = 0; index < std::ssize(gpus); ++index) {
      const GpuInfo& gpu = gpus[index];
      if (gpu.shares_memory == shares_memory && !gpu.is_software && !gpu.is_repeat && gpu.refusal.empty())
        chosen.push_back(index);
    }
    if (!chosen.empty()) break;
  }
  return chosen;
}

class Placer {
 public:
  Placer(const Model& model, const ContextOptions& options, const GpuCaps& caps,
         const std::vector<GpuInfo>& gpus, const std::vector<int>& chosen)
      : model_(model), options_(options), asked_(options.gpu), layers_(model.program) {
    split_ = {.backends = {make_backend(options)}, .model = &model.program};
    if (options.speculation.draft_model) split_.draft_model = &options.speculation.draft_model->program;
    for (const int index : chosen) {
      const GpuInfo& gpu = gpus[index];
      const uint64_t spare = asked_.spare_bytes.value_or(std::min(gpu.free_bytes / 8, kMostSpareBytes));
      const uint64_t room = std::min(gpu.free_bytes - std::min(spare, gpu.free_bytes),
                                     caps.contains(gpu.name) ? caps.at(gpu.name) : UINT64_MAX);
      split_.backends.push_back(make_vulkan_backend({.gpu = index, .threads = thread_count(options)}));
      split_.gpus.push_back({.name = gpu.name, .room = room, .shares_memory = gpu.shares_memory});
    }
    apply_overrides();
    find_shares();
  }

  std::unique_ptr<Backend> place() {
    const int wanted = asked_.layers < 0 ? layers_.count + 1 : std::min(asked_.layers, layers_.count + 1);
    const auto first_gpu =
        static_cast<int>(std::ranges::find_if(shares_, [](double share) { return share > 0; }) -
                         shares_.begin()) %
            std::ssize(shares_) +
        1;
    split_.vision_device = asked_.takes_vision && wanted > 0 ? static_cast<int>(first_gpu) : 0;
    split_.draft_device = asked_.takes_draft_model && wanted > 0 ? static_cast<int>(first_gpu) : 0;
    if (fits(wanted)) return make_split_backend(split_);
    split_.vision_device = split_.draft_device = 0;
    const int fitting = place_most(wanted);
    if (fitting < wanted)
      log(asked_.layers < 0 ? LogLevel::kInfo : LogLevel::kWarning,
          fmt::format("only {} of {} layers fit in the memory of the GPU", fitting, wanted));
    if (fitting == 0 && !fits(0)) return make_backend(options_);
    return make_split_backend(split_);
  }

 private:
  int device_named(const std::string& name) const {
    if (name == "CPU") return 0;
    const auto found = std::ranges::find(split_.gpus, name, &GpuShare::name);
    if (found == split_.gpus.end())
      throw ArgumentError("a tensor's device is {}, which is neither CPU nor among those in use",
                          quote(name));
    return 1 + static_cast<int>(found - split_.gpus.begin());
  }

  void apply_override(const std::string& text) {
    const size_t sign = text.rfind('=');
    if (sign == std::string::npos)
      throw ArgumentError("the tensor override {} is not PATTERN=DEVICE", quote(text));
    const Regex pattern(std::string_view(text).substr(0, sign));
    const int device = device_named(text.substr(sign + 1));
    bool is_found = false;
    for (WeightId id = 0; id < std::ssize(model_.program.weights); ++id) {
      pattern.for_each_match(model_.program.weights[id].name, [&](ByteRange /*match*/) {
        is_found = true;
        split_.placement.weights.try_emplace(id, device);
      });
    }
    if (!is_found)
      log(LogLevel::kWarning, fmt::format("the tensor override {} matches no tensor", quote(text)));
  }

  // An expert's three matrices are one op, which goes where the first of them was sent.
  void apply_overrides() {
    for (const std::string& text : asked_.overrides) apply_override(text);
    std::map<WeightId, int>& apart = split_.placement.weights;
    for (const auto& [id, pass] : model_.program.passes) {
      for (const Node& node : pass.nodes) {
        const auto* experts = std::get_if<op::Experts>(&node.op);
        if (experts == nullptr) continue;
        for (const WeightId matrix : {experts->gate, experts->down}) {
          if (apart.contains(matrix)) apart.try_emplace(experts->up, apart[matrix]);
        }
        if (layers_.of_weight[experts->up] < asked_.cpu_expert_layers) apart.try_emplace(experts->up, 0);
        for (const WeightId matrix : {experts->gate, experts->down}) {
          if (matrix != kAbsent && apart.contains(experts->up)) apart[matrix] = apart[experts->up];
        }
      }
    }
  }

  // Given shares count layers. Free memory is shared out by the layers' bytes.
  void find_shares() {
    shares_ = given_shares(asked_, split_.gpus.size(), "devices");
    has_given_shares_ = !shares_.empty();
    if (!has_given_shares_) {
      for (const GpuShare& gpu : split_.gpus) shares_.push_back(static_cast<double>(gpu.room));
    }
    sizes_ = has_given_shares_ ? std::vector<double>(layers_.count + 1, 1)
                               : layers_.bytes(model_.program, split_.placement);
  }

  // Puts the last `count` layers on the GPUs, in their order.
  void spread(int count) {
    std::vector<int>& devices = split_.placement.layers;
    devices.assign(sizes_.size(), 0);
    const double scale = std::accumulate(shares_.begin(), shares_.end(), 0.0) /
                         std::accumulate(sizes_.end() - count, sizes_.end(), 0.0);
    double placed = 0;
    double reach = shares_[0];
    for (size_t layer = sizes_.size() - count, gpu = 0; layer < sizes_.size(); placed += sizes_[layer++]) {
      while ((placed + sizes_[layer] / 2) * scale > reach && gpu + 1 < shares_.size())
        reach += shares_[++gpu];
      devices[layer] = static_cast<int>(gpu) + 1;
    }
  }

  // Each GPU in turn, the roomiest first, takes all that it can of the last layers left. Returns their count.
  int fill(int wanted) {
    std::vector<int> order(split_.gpus.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), [&](int gpu) { return split_.gpus[gpu].room; });
    std::vector<int>& devices = split_.placement.layers;
    int count = 0;
    for (const int gpu : order) {
      const auto give = [&](int layers) {
        std::fill(devices.begin(), devices.end() - count, 0);
        std::fill_n(devices.end() - count - layers, layers, gpu + 1);
      };
      const int taken = largest_passing(wanted - count, [&](int layers) {
        give(layers);
        return plan().gpus[gpu].total() <= split_.gpus[gpu].room;
      });
      give(taken);
      count += taken;
    }
    return count;
  }

  // With shares, the GPU that is full first holds back the others. So they are kept only if they were given.
  int place_most(int wanted) {
    const int shared = largest_passing(wanted, [&](int count) { return fits(count); });
    if (shared < wanted && split_.gpus.size() > 1 && !has_given_shares_) {
      if (const int filled = fill(wanted); filled > shared && plan().fits_gpus()) return filled;
    }
    spread(shared);
    return shared;
  }

  ContextPlan plan() const { return plan_useful_context(model_, *make_split_backend(split_), options_); }

  bool fits(int count) {
    spread(count);
    return plan().fits_gpus();
  }

  const Model& model_;
  const ContextOptions& options_;
  const GpuOptions& asked_;
  LayerMap layers_;
  SplitOptions split_;
  bool has_given_shares_ = false;
  std::vector<double> shares_;  // for each GPU
  std::vector<double> sizes_;   // for each layer, and the output
};

}  // namespace

int placed_layers(const Model& model) { return LayerMap(model.program).count + 1; }

std::vector<double> given_shares(const GpuOptions& options, size_t count, std::string_view parts) {
  const std::vector<float>& given = options.shares;
  if (given.size() > count)
    throw ArgumentError("the split has {} shares for {} {}", given.size(), count, parts);
  for (const float share : given) check_range("a share of the split", share, 0, 1e9F);
  if (std::ranges::all_of(given, [](float share) { return share == 0; })) return {};
  std::vector<double> shares(count);
  std::ranges::copy(given, shares.begin());
  return shares;
}

std::vector<std::string> gpus_in_use(const GpuOptions& options) {
  if (options.devices ? options.devices->empty() : !may_have_gpu()) return {};
  const std::vector<GpuInfo> gpus = list_gpus();
  std::vector<std::string> names;
  for (const int index : choose_gpus(gpus, options)) names.push_back(gpus[index].name);
  return names;
}

std::unique_ptr<Backend> place_model(const Model& model, const ContextOptions& options, const GpuCaps& caps) {
  if (!options.ranks.memory.empty()) return place_on_ranks(model, options);
  const GpuOptions& asked = options.gpu;
  check_range("the count of layers on GPUs", asked.layers, -1);
  check_range("the count of layers with experts on the CPU", asked.cpu_expert_layers, 0);
  // Opening the loader takes time and memory, most of all with a software driver.
  const bool looks = asked.devices ? !asked.devices->empty()
                                   : options.backend == "cpu" &&
                                         (asked.layers != 0 || !asked.overrides.empty()) && may_have_gpu();
  if (looks && asked.devices && options.weights.tally_inputs)
    throw UnsupportedError("only the CPU can tally a matrix's inputs");
  const std::vector<GpuInfo> gpus =
      looks && !options.weights.tally_inputs ? list_gpus() : std::vector<GpuInfo>();
  const std::vector<int> chosen = choose_gpus(gpus, asked);
  if (!chosen.empty()) return Placer(model, options, caps, gpus, chosen).place();
  if (asked.layers > 0 && !asked.devices)
    log(LogLevel::kWarning,
        "no GPU was found, so the model runs on the CPU; a software device is used only if it is named");
  return make_backend(options);
}

}  // namespace suri
