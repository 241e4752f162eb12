#include "cli/adapter_flags.h"

#include <cmath>
#include <filesystem>

namespace suri::cli {
namespace {

LayerRange layer_range_of(const WordAndNumber& value, const std::string& flag) {
  if (!value.number) throw ArgumentError("{} needs two numbers: the first layer and the last", flag);
  const auto layer = [&](float number) {
    if (constexpr float kMost = 1 << 24; number != std::floor(number) || std::abs(number) > kMost)
      throw ArgumentError("{}: {} is not a layer", flag, number);
    return static_cast<int>(number);
  };
  const int first = layer(parse_number(value.word, flag));
  const int last = layer(*value.number);
  if (last > 0 && first > last) throw ArgumentError("{}: layer {} comes after layer {}", flag, first, last);
  return {first, last};
}

}  // namespace

AdapterFlags::AdapterFlags(Flags& flags) {
  flags.section("Adapters (repeatable, or with commas between them)");
  add_kind(flags, Adapter::Kind::kLora, "--lora", "a LoRA: a GGUF file or a PEFT folder");
  add_kind(flags, Adapter::Kind::kControlVector, "--control-vector", "a control vector in a GGUF file");
  const std::string range = "--control-vector-layer-range";
  flags.add_ordered(range, "FIRST LAST", "the layers that control vectors change (default: all)",
                    [this, range](const WordAndNumber& value) { layers_ = layer_range_of(value, range); });
}

void AdapterFlags::add_kind(Flags& flags, Adapter::Kind kind, const std::string& name,
                            const std::string& help) {
  const std::string scaled = name + "-scaled";
  flags.add_ordered(name, "PATH", help, [=, this](const WordAndNumber& value) {
    if (value.number) throw ArgumentError("{} takes no scale; {} does", name, scaled);
    for (const std::string& path : split_paths(value.word)) add_file({kind, path}, name);
  });
  flags.add_ordered(scaled, "PATH:SCALE", "the same with a scale; also as PATH SCALE",
                    [=, this](const WordAndNumber& value) {
                      if (value.number) return add_file({kind, value.word, *value.number}, scaled);
                      add_scaled(kind, value.word, scaled);
                    });
}

void AdapterFlags::add_file(AdapterFile file, const std::string& flag) {
  std::error_code unreadable;
  if (!std::filesystem::exists(file.path, unreadable))
    throw ArgumentError("{}: there is no file {}", flag, quote(file.path));
  files_.push_back(std::move(file));
}

void AdapterFlags::add_scaled(Adapter::Kind kind, const std::string& list, const std::string& flag) {
  std::error_code unreadable;
  const bool is_one = std::filesystem::exists(list.substr(0, list.rfind(':')), unreadable);
  for (const std::string& item : is_one ? std::vector{list} : split_paths(list)) {
    const size_t colon = item.rfind(':');
    if (colon == item.npos) throw ArgumentError("{}: expected PATH:SCALE, not {}", flag, quote(item));
    add_file({kind, item.substr(0, colon), parse_number(item.substr(colon + 1), flag)}, flag);
  }
}

std::vector<AdapterFile> AdapterFlags::files() const {
  std::vector<AdapterFile> files = files_;
  for (AdapterFile& file : files) {
    if (file.kind == Adapter::Kind::kControlVector) file.layers = layers_;
  }
  return files;
}

}  // namespace suri::cli
