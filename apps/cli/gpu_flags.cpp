#include "cli/gpu_flags.h"

#include <charconv>
#include <climits>

#include "base/ascii.h"
#include "base/log.h"
#include "base/range.h"
#include "engine/devices.h"
#include "text/regex.h"

namespace suri::cli {
namespace {

// The engine's messages know no flags.
template <class Action>
auto blame_flag(std::string_view flag, Action action) {
  try {
    return action();
  } catch (const Error& error) {
    throw ArgumentError("{}: {}", flag, error.what());
  }
}

// Both words take what fits, but "all" is warned if that is less. llama.cpp writes them as -1 and -2.
int read_layer_count(const std::string& text, std::string_view flag) {
  if (text == "auto") return -1;
  if (text == "all" || text == "-2") return INT_MAX;
  int count = 0;
  const auto [stop, status] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (status != std::errc{} || stop != text.data() + text.size() || count < -1)
    throw ArgumentError("{}: {} is not a count of layers, auto or all", flag, quote(text));
  return count;
}

std::vector<std::string> read_device_names(const std::string& text, std::string_view flag) {
  if (text == "none") return {};
  return blame_flag(flag, [&] { return gpus_in_use({.devices = split_at(text, ",")}); });
}

// A script may give a share of 0 to a card that this machine lacks.
std::vector<float> read_shares(const std::string& text, const std::vector<std::string>& devices) {
  std::vector<float> shares;
  for (const std::string& item : split_at(text, ",/"))
    check_range("-ts: a share", shares.emplace_back(parse_number(item, "-ts")), 0, 1e9F);
  while (!shares.empty() && shares.back() == 0) shares.pop_back();
  if (!devices.empty() && shares.size() > devices.size())
    throw ArgumentError("-ts: {} shares are more than the devices in use, {}", shares.size(), devices.size());
  return shares;
}

// A comma ends an override only behind its device, so a pattern may hold {1,2}.
void add_overrides(const std::string& text, const std::vector<std::string>& devices, GpuOptions& options) {
  for (size_t start = 0, end = 0; end != text.npos; start = end + 1) {
    const size_t first_sign = text.find('=', start);
    if (first_sign == text.npos)
      throw ArgumentError("-ot: {} is not PATTERN=DEVICE", quote(text.substr(start)));
    end = text.find(',', first_sign);
    const std::string& item = options.overrides.emplace_back(text.substr(start, end - start));
    const size_t sign = item.rfind('=');
    blame_flag("-ot", [&] { return Regex(std::string_view(item).substr(0, sign)); });
    if (const std::string device = item.substr(sign + 1);
        device != "CPU" && std::ranges::count(devices, device) == 0)
      throw ArgumentError("-ot: {} is neither CPU nor a device in use; see --list-devices", quote(device));
  }
}

uint64_t read_spare_bytes(const std::vector<int>& targets) {
  const auto [least, most] = std::ranges::minmax(targets);
  check_range("--fit-target", least, 0);
  if (least != most)
    log(LogLevel::kWarning, fmt::format("--fit-target: the largest, {} MiB, holds for every device", most));
  return static_cast<uint64_t>(most) << 20;
}

}  // namespace

void print_devices() {
  const std::vector<GpuInfo> gpus = list_gpus();
  fmt::print("Available devices:\n{}", gpus.empty() ? "  none: no Vulkan driver or device was found\n" : "");
  for (const GpuInfo& gpu : gpus) {
    fmt::print("  {}: {} ({} MiB, {} MiB free){}\n", gpu.name, gpu.description, gpu.total_bytes >> 20,
               gpu.free_bytes >> 20,
               !gpu.refusal.empty() ? "; unusable: " + gpu.refusal
               : gpu.is_software    ? "; software, so it is used only if -dev names it"
               : gpu.is_repeat      ? "; listed above too, so it is used only if -dev names it"
               : gpu.shares_memory  ? "; shares the processor's memory"
                                    : "");
  }
}

GpuFlags::GpuFlags(Flags& flags) {
  flags.section("GPUs");
  flags.add_action("--list-devices", "list the devices, and end", print_devices);
  flags.add("-dev,--device", devices_, "NAMES", "such as Vulkan0,Vulkan1, or none (default: the cards)");
  flags.add("-ngl,--gpu-layers,--n-gpu-layers", layers_, "N",
            "the most layers on GPUs, all, or auto (default): as many as fit");
  flags.add("-ts,--tensor-split", shares_, "SHARES",
            "of the layers for each device, such as 3,1 (default: by free memory)");
  flags.add("-sm,--split-mode", split_mode_, "MODE", "layer (default), or none: use one device");
  flags.add("-mg,--main-gpu", main_gpu_, "N", "that one, counted among those of -dev (default: 0)");
  flags.add("-ot,--override-tensor", overrides_, "PATTERN=DEVICE",
            "put the tensors that match on a device, or on CPU");
  flags.add_switch("-cmoe,--cpu-moe", keeps_all_experts_, "keep the experts on the CPU");
  flags.add("-ncmoe,--n-cpu-moe", expert_layers_, "N", "only those of the first N layers");
  flags.add("-fitt,--fit-target", spare_mib_, "MIB",
            "to leave free on each device (default: an eighth, up to 512)");
  flags.add_switch("--mmproj-offload", offloads_vision_,
                   "put the encoder of pictures on a GPU if all fits (default)");
  flags.add_switch("--no-mmproj-offload", offloads_vision_, "keep it on the CPU", false);
  flags.add("-ngld,--gpu-layers-draft,--spec-draft-ngl,--n-gpu-layers-draft", draft_layers_, "N",
            "0 keeps a draft model on the CPU; else it goes to a GPU whole if all fits");
  flags.add("-devd,--spec-draft-device,--device-draft", draft_devices_, "NAMES", "none does so too");
  flags.read_variables("LLAMA_ARG_",
                       {"DEVICE", "N_GPU_LAYERS", "TENSOR_SPLIT", "SPLIT_MODE", "MAIN_GPU", "OVERRIDE_TENSOR",
                        "CPU_MOE", "N_CPU_MOE", "FIT_TARGET", "MMPROJ_OFFLOAD", "N_GPU_LAYERS_DRAFT"});
}

GpuOptions GpuFlags::read(bool are_for_ranks) const {
  check_range("--n-cpu-moe", expert_layers_, 0);
  GpuOptions options{.layers = read_layer_count(layers_, "-ngl"),
                     .cpu_expert_layers = keeps_all_experts_ ? INT_MAX : expert_layers_,
                     .takes_vision = offloads_vision_};
  if (devices_) options.devices = read_device_names(*devices_, "-dev");
  apply_split_mode(options);
  if (shares_) {
    const bool is_split = split_mode_ != "none";
    options.shares =
        read_shares(*shares_, is_split && !are_for_ranks ? gpus_in_use(options) : std::vector<std::string>());
    if (!is_split) options.shares.clear();
  }
  for (const std::string& text : overrides_) add_overrides(text, gpus_in_use(options), options);
  if (!spare_mib_.empty()) options.spare_bytes = read_spare_bytes(spare_mib_);
  options.takes_draft_model = offloads_draft(options);
  return options;
}

void GpuFlags::apply_split_mode(GpuOptions& options) const {
  check_range("--main-gpu", main_gpu_, -1);
  if (split_mode_ == "row" || split_mode_ == "tensor") {
    log(LogLevel::kWarning, fmt::format("-sm {}: the model is split by layers in its place", split_mode_));
  } else if (split_mode_ == "none") {
    const std::vector<std::string> names = gpus_in_use(options);
    if (names.empty()) return;
    check_range("--main-gpu", main_gpu_, -1, static_cast<int>(names.size()) - 1);
    options.devices = main_gpu_ < 0 ? std::vector<std::string>() : std::vector{names[main_gpu_]};
  } else if (split_mode_ != "layer") {
    throw ArgumentError("-sm must be none, layer, row or tensor, not {}", quote(split_mode_));
  }
}

bool GpuFlags::offloads_draft(const GpuOptions& options) const {
  const bool has_layers = read_layer_count(draft_layers_, "-ngld") != 0;
  if (!draft_devices_) return has_layers;
  const std::vector<std::string> named = read_device_names(*draft_devices_, "-devd");
  if (named.empty() || !has_layers) return false;
  if (const std::vector<std::string> used = gpus_in_use(options);
      used.empty() || named != std::vector{used[0]})
    log(LogLevel::kWarning, "-devd: a draft model can go only to the first device of the main one");
  return true;
}

}  // namespace suri::cli
